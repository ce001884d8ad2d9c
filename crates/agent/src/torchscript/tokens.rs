//! Cuts the Python that TorchScript writes into statements, and those into tokens.

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Name(String),
    Int(i64),
    Float(f64),
    Text(String),
    Symbol(char),
}

/// One statement, which may span several lines of text inside brackets.
#[derive(Debug)]
pub struct Line {
    pub indent: usize,
    pub tokens: Vec<Token>,
}

impl Line {
    pub fn starts_with(&self, word: &str) -> bool {
        matches!(self.tokens.first(), Some(Token::Name(first)) if first == word)
    }
}

/// Any text gives lines. Whether they make sense shows when they are run.
pub fn lines(source: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut open_brackets = 0usize;
    for text in source.lines() {
        let mut rest = text.trim_start();
        if rest.is_empty() {
            continue;
        }
        let mut line = match lines.pop_if(|_| open_brackets > 0) {
            Some(unfinished) => unfinished,
            None => Line { indent: text.len() - rest.len(), tokens: Vec::new() },
        };
        while let Some((token, after)) = first_token(rest) {
            match token {
                Token::Symbol('(' | '[' | '{') => open_brackets += 1,
                Token::Symbol(')' | ']' | '}') => open_brackets = open_brackets.saturating_sub(1),
                _ => {}
            }
            line.tokens.push(token);
            rest = after.trim_start();
        }
        lines.push(line);
    }
    lines
}

/// The token that the text starts with, and the text after it.
fn first_token(text: &str) -> Option<(Token, &str)> {
    let first = text.chars().next()?;
    let after_first = &text[first.len_utf8()..];
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    Some(match first {
        '"' => {
            let mut is_escaped = false;
            let is_end = |letter: char| {
                let ends = letter == '"' && !is_escaped;
                is_escaped = letter == '\\' && !is_escaped;
                ends
            };
            let (content, rest) = after_first.split_once(is_end).unwrap_or((after_first, ""));
            (Token::Text(content.into()), rest)
        }
        '0'..='9' => {
            let mut previous = first;
            let is_past = |letter: char| {
                let is_sign = previous == 'e' && matches!(letter, '+' | '-');
                previous = letter;
                !(is_word(letter) || letter == '.' || is_sign)
            };
            let (digits, rest) = text.split_at(text.find(is_past).unwrap_or(text.len()));
            let number = digits.parse().map(Token::Int).or(digits.parse().map(Token::Float));
            (number.unwrap_or(Token::Name(digits.into())), rest)
        }
        _ if is_word(first) => {
            let (word, rest) =
                text.split_at(text.find(|letter| !is_word(letter)).unwrap_or(text.len()));
            (Token::Name(word.into()), rest)
        }
        _ => (Token::Symbol(first), after_first),
    })
}

/// The lines that are indented under the first, and the lines after those.
pub fn block(lines: &[Line]) -> (&[Line], &[Line]) {
    let Some((header, rest)) = lines.split_first() else { return (lines, lines) };
    rest.split_at(rest.iter().take_while(|line| line.indent > header.indent).count())
}
