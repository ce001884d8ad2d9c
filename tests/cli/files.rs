//! A file as people really save it reads like a clean one.

use crate::{DEMO, Desk};

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// The table as a spreadsheet in a decimal-comma country saves it.
fn with_semicolons(table: &str) -> String {
    let cell = |cell: &str| {
        if cell.parse::<f64>().is_ok() {
            cell.replace('.', ",")
        } else {
            cell.replace("true", "TRUE")
        }
    };
    let rows =
        csv::ReaderBuilder::new().has_headers(false).from_reader(table.as_bytes()).into_records();
    rows.map(|row| row.unwrap().iter().map(cell).collect::<Vec<_>>().join(";") + "\r\n").collect()
}

#[test]
fn every_spelling_of_a_history_gives_the_same_hunt() {
    let desk = Desk::new();
    desk.text(&format!("run {DEMO} --random 300 --out past"));
    let (lines, table) = (desk.text("export past"), desk.text("export past --format csv"));
    let hunt = |history: &[u8]| {
        desk.write("history", history);
        desk.episodes(&format!("hunt {DEMO} --budget 8 --history history"))
    };
    let clean = hunt(lines.as_bytes());
    assert_ne!(clean, desk.episodes(&format!("hunt {DEMO} --budget 8")));
    let spellings = [
        utf16(&lines.replace('\n', "\r\n\r\n")),
        format!("\u{feff}{}", lines.replace("true", "True").replace("\"failed\"", "\"Failed\""))
            .into(),
        format!("[\n{}\n]", lines.trim().replace('\n', ",\n")).into(),
        format!("Training, spring\n\n{lines}").into(),
        table.clone().into(),
        table.replace("scenario.", "").replace("true", "1").replace("false", "0").into(),
        utf16(&format!("Training, spring\r\n\r\n{};;;\r\n", with_semicolons(&table))),
    ];
    for (index, spelling) in spellings.iter().enumerate() {
        assert_eq!(hunt(spelling), clean, "spelling {index}");
    }
}

#[test]
fn a_config_may_have_a_title_semicolons_and_decimal_commas_unless_they_are_in_doubt() {
    let desk = Desk::new();
    let run = |config: &str| {
        desk.write("falter.toml", config);
        format!("run {DEMO} --random 30")
    };
    let clean = "[space]\nheading_ego = { low = 0.25, high = 0.5 }\nposition_ego = { low = [-1.5, 0], high = [1,2] }\n[failure]\nreturn_below = -7.5\n";
    let local = "My test, spring\n\n[space]\nheading_ego = { low = 0,25, high = 0,5 }\nposition_ego = { low = [-1,5; 0]; high = [1; 2] }\n[failure]\nreturn_below = -7,5 # a; b\n";
    assert_eq!(desk.episodes(&run(local)), desk.episodes(&run(clean)));
    crate::assert_mentions(
        &desk.refusal(&run("seed = 1,000")),
        &["line 1", "thousands or decimals"],
    );
    crate::assert_mentions(&desk.refusal(&run("seed: 5\nthreads = 1")), &["line 1", "seed: 5"]);
}

#[test]
fn a_config_reads_in_any_encoding_and_letter_case() {
    let desk = Desk::new();
    desk.write("falter.toml", utf16("Seed = 7\r\n\r\n[Failure]\r\nTruncated = TRUE\r\n"));
    desk.write("clean.toml", "agent = 'builtin:demo'\nseed = 7\n[failure]\ntruncated = true\n");
    let run = format!("run {DEMO} --random 50");
    assert_eq!(
        desk.episodes(&run),
        desk.episodes("run --env parking --random 50 --config ./clean.toml")
    );
}

#[test]
fn text_is_never_a_formula_in_a_table() {
    let desk = Desk::new();
    desk.write("falter.toml", "[failure]\nsteps_above = 0\nkind = \"'=1+1'\"");
    desk.text(&format!("run {DEMO} --random 1 --out one"));
    assert!(desk.text("export one --format csv").contains(",'=1+1,"));
}
