//! A default kind's stored name, in words for people.

/// Such as "ended early after 16 to 63 steps, with observation[0] high and [1] low". Any name that
/// the judge did not make stays as it is.
pub fn in_words(name: &str) -> String {
    reworded(name).unwrap_or_else(|| name.into())
}

fn reworded(name: &str) -> Option<String> {
    let (outcome, rest) = name.split_once(", after ")?;
    let (length, rest) = rest.split_once(" steps")?;
    let ending = match outcome {
        "terminated" => "ended early",
        "truncated" => "ran to the time limit",
        other => other,
    };
    let length = match length {
        "under 16" => "fewer than 16",
        "16-63" => "16 to 63",
        "64-255" => "64 to 255",
        "256-1023" => "256 to 1,023",
        "over 1023" => "more than 1,023",
        _ => return None,
    };
    let mut words = format!("{ending} after {length} steps");
    if rest.is_empty() {
        return Some(words);
    }
    let sides: Vec<&str> = rest.strip_prefix(", ends ")?.split('/').collect();
    if sides.iter().any(|side| !matches!(*side, "high" | "low")) {
        return None;
    }
    let mut lead = ", with observation";
    for wanted in ["high", "low"] {
        let places = (0..sides.len()).filter(|&place| sides[place] == wanted);
        let places: Vec<String> = places.map(|place| format!("[{place}]")).collect();
        if !places.is_empty() {
            words += &format!("{lead}{} {wanted}", places.join(", "));
            lead = " and ";
        }
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_default_kinds_are_reworded() {
        assert_eq!(
            in_words("terminated, after 256-1023 steps, ends low/low/high/low"),
            "ended early after 256 to 1,023 steps, with observation[2] high and [0], [1], [3] low"
        );
        assert_eq!(in_words("crash, after under 16 steps"), "crash after fewer than 16 steps");
        for own in ["crash, goal 3", "fell, after 12 steps", "a, after 16-63 steps, ends well"] {
            assert_eq!(in_words(own), own);
        }
    }
}
