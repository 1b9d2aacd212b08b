//! Whole numbers on a command line, as people write them: `20000`, `20_000`, `20k`, `1.5M`.

const ADVICE: &str = "write a whole number like 20000, 20_000, 20k or 1.5M";
/// Three digits after a dot may be meant as thousands.
const MAX_DECIMALS: usize = 2;

/// The number that `text` stands for, or why it stands for none.
pub fn parse<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let (number, zeros) = match (text.strip_suffix(['k', 'K']), text.strip_suffix(['m', 'M'])) {
        (Some(thousands), _) => (thousands, 3),
        (_, Some(millions)) => (millions, 6),
        _ => (text, 0),
    };
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    if number.contains(',') || decimals.len() > MAX_DECIMALS.min(zeros) {
        return Err(format!("a comma or dot may mark thousands or a fraction; {ADVICE}"));
    }
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let groups = Vec::from_iter(whole.strip_prefix('+').unwrap_or(whole).split('_'));
    if !is_digits(decimals) || groups.iter().any(|group| group.is_empty() || !is_digits(group)) {
        return Err(ADVICE.into());
    }
    let digits = format!("{}{decimals:0<zeros$}", groups.concat());
    digits.parse::<u64>().ok().and_then(|count| count.try_into().ok()).ok_or_else(|| "it is too large".into())
}
