//! The limits on a JSON path. Its parser recurses without a bound, and its time multiplies with each
//! filter inside another.

const MAX_BYTES: usize = 1024;
const MAX_FILTERS: usize = 4;
const MAX_PARENTHESES: usize = 8;

pub(super) fn check(path: &str) -> Result<(), String> {
    if path.len() > MAX_BYTES || path.matches('?').count() > MAX_FILTERS || path.matches('(').count() > MAX_PARENTHESES
    {
        return Err(format!(
            "a JSON path has at most {MAX_BYTES} bytes, {MAX_FILTERS} `?` and {MAX_PARENTHESES} `(`; shorten it"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::target_file::selector::Selector;

    #[test]
    fn a_path_is_read_up_to_its_limits_and_refused_past_them() {
        let nested = |filters: usize, parentheses| {
            let [open, close] = ["[?@", "]"].map(|sign| sign.repeat(filters - 1));
            let test = ["(", ")"].map(|sign| sign.repeat(parentheses)).join("@.a");
            format!("${open}[?{test}]{close}")
        };
        assert!(Selector::try_from(nested(4, 8)).is_ok());
        for path in [nested(5, 0), nested(1, 9), format!("${}", ".a".repeat(512))] {
            assert!(Selector::try_from(path).err().unwrap().contains("shorten it"));
        }
    }
}
