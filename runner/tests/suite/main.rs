//! The `searchbench` command as users run it, on real PostgreSQL and the reference server. A proxy
//! in front of that server provokes the faults.

mod abuse;
mod access;
mod answers;
mod audit;
mod bad_input;
mod dialects;
mod documents;
mod faults;
mod gate;
mod interrupts;
mod layers;
mod leaks;
mod loading;
mod measuring;
mod mixed;
mod own_data;
mod reference;
mod released;
mod rich_world;
mod rig;
mod safety;
mod secrets;
mod targets;
mod vector;
mod verdicts;
mod vocabulary;
