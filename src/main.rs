use std::process::ExitCode;

fn main() -> ExitCode {
    let host = falter::Standalone::catching_interrupts();
    falter::cli::main(std::env::args_os(), &host, &mut std::io::stdout()).into()
}
