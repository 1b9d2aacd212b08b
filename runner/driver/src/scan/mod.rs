//! Finds ids, names and canaries anywhere in an answer. Whether its user may see them, the judge decides.

mod ids;
mod marks;
mod scanner;
mod spellings;
#[cfg(test)]
mod tests;

pub(crate) use scanner::Scanner;
pub(crate) use spellings::without_markup;
