//! Each deliberate fault of the reference server, caught as the docs say.
