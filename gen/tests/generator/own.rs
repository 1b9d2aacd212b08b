//! A user's own documents and queries, in the forms in which people save them.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow_array::{ArrayRef, LargeStringArray, RecordBatch, StringArray, TimestampNanosecondArray};
use flate2::write::GzEncoder;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use searchbench_gen::open_scenario;
use searchbench_shared::BadInput;
use searchbench_shared::artifacts::*;
use searchbench_shared::planted::made_up_part;
use tempfile::TempDir;

use super::render;

const SMALL: [&str; 4] = [
    "corpus={messages=600, stems=100, deleted_share=0}",
    "queries={last_frequent_rank=10, last_medium_rank=30}",
    "phases={checks=false, prefix=false, probe=false, messages={window_s=1, min_samples=1}}",
    "world={spaces=2, posts_per_forum=1, spaces_per_searcher=1}",
];
const CLEAN: &str = "title,content,created_at\n\
    Last,\"Füße, \"\"quoted\"\"\",2024-03-01T10:00:00Z\n\
    First,\"Two\nlines\",2024-01-15T09:30:00Z\n";

/// What was generated from a file, in a folder that goes with it.
struct Rendered {
    artifacts: Artifacts,
    _folder: TempDir,
}

impl Rendered {
    /// `write` makes the file or folder `name`, which `key` then names.
    fn with(key: &str, name: &str, sets: &[&str], write: impl FnOnce(&Path)) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(name);
        write(&path);
        let file = format!("{key}.file='{}'", path.display());
        let sets = SMALL.iter().chain(sets).copied().chain([file.as_str()]);
        let (scenario, _) = open_scenario("smoke", &Vec::from_iter(sets.map(|set| set.parse().unwrap())))?;
        Ok(Self { artifacts: render(&scenario, &folder.path().join("artifacts"))?, _folder: folder })
    }

    fn of(key: &str, name: &str, bytes: impl AsRef<[u8]>, sets: &[&str]) -> Result<Self> {
        Self::with(key, name, sets, |path| fs::write(path, bytes).unwrap())
    }

    fn messages(&self) -> Vec<Message> {
        self.artifacts.parts.iter().flat_map(|part| self.artifacts.read(part).unwrap()).collect()
    }

    /// The requests of the phase `log`, each with its text.
    fn asked(&self) -> Vec<(Query, String)> {
        let texts = self.artifacts.logged_queries().unwrap();
        let queries = self.artifacts.schedule("log").unwrap().map(Result::unwrap);
        queries.map(|query| (query.clone(), texts[&query.query].clone())).collect()
    }
}

fn own_part(message: &Message) -> &str {
    message.content[made_up_part(&message.content).len()..].trim_start()
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(vec![], Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn as_parquet() -> Vec<u8> {
    let columns: [(&str, ArrayRef); 3] = [
        (
            "time",
            Arc::new(TimestampNanosecondArray::from(vec![1_709_287_200 * 10i64.pow(9), 1_705_311_000 * 10i64.pow(9)])),
        ),
        ("Content", Arc::new(LargeStringArray::from(vec!["Füße, \"quoted\"", "Two\nlines"]))),
        ("title", Arc::new(StringArray::from(vec!["Last", "First"]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(vec![], batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn documents_follow_planted_words_in_the_order_of_their_times_and_only_their_owner_may_read_them() {
    let rendered = Rendered::of("corpus", "clean.csv", CLEAN, &[]).unwrap();
    let messages = rendered.messages();
    let texts = [0, 1, 598, 599].map(|at| own_part(&messages[at]));
    assert_eq!(texts, ["Two\nlines", "Füße, \"quoted\"", "First\n\nTwo\nlines", "Last\n\nFüße, \"quoted\""]);
    assert!(messages.iter().all(|message| made_up_part(&message.content).split(' ').count() >= 3));
    let title = rendered.artifacts.threads().unwrap().remove(0).title.unwrap();
    assert!(title.starts_with("Xjq") && title.ends_with(" First"), "{title}");
    assert_eq!(mode(&rendered.artifacts.corpus.path), 0o700);
}

#[test]
fn each_way_of_saving_the_same_documents_gives_the_same_messages() {
    let lines = "{\"content\":\"Fu\\u0308ße, \\\"quoted\\\"\",\"title\":\"Last\",\"createdAt\":1709287200,\"tags\":[1]}\r\n\r\n\
        {\"date\":\"2024-01-15 09:30\",\"title\":\" First \",\"content\":\"Two\\r\\nlines\\u0000\"}";
    let excel = "Export\r\n\r\n Title ; Content ; Created At ;\r\nLast; \"Füße, \"\"quoted\"\"\" ;2024-03-01;\r\n  \r\n\
        First;\"Two\r\nlines\";2024-01-15;\r\n;;;\r\n";
    let utf_16 = Vec::from_iter(format!("\u{feff}{excel}").encode_utf16().flat_map(u16::to_le_bytes));
    let clean = Rendered::of("corpus", "clean.csv", CLEAN, &[]).unwrap();
    for (name, bytes) in [
        ("marked.CSV", format!("\u{feff}{}", CLEAN.replacen('\n', "\r", 2).replace(' ', "\u{a0}")).into_bytes()),
        ("excel.csv", utf_16),
        ("packed.csv.gz", gzipped(CLEAN)),
        ("lines.jsonl.zst", zstd::encode_all(lines.as_bytes(), 1).unwrap()),
        ("table.parquet", as_parquet()),
    ] {
        let rendered = Rendered::of("corpus", name, bytes, &[]).unwrap();
        assert!(rendered.messages() == clean.messages(), "{name}");
        assert_ne!(rendered.artifacts.corpus.manifest.key, clean.artifacts.corpus.manifest.key, "{name}");
    }
    let renamed = Rendered::of("corpus", "own.csv", CLEAN.replace("content", "body"), &["corpus.columns.content=body"]);
    assert!(renamed.unwrap().messages() == clean.messages());
    let moved = Rendered::of("corpus", "elsewhere.csv", CLEAN, &[]).unwrap();
    assert_eq!(moved.artifacts.corpus.manifest.key, clean.artifacts.corpus.manifest.key);
}

#[test]
fn a_flaw_is_refused_with_its_file_line_and_cause() {
    let long = format!("content\nshort\n{}\n", "a".repeat((1 << 20) + 1));
    let cut_off = &gzipped(&"{\"content\":\"a\"}\n".repeat(50))[..30];
    let flaws: [(&str, &str, &[u8], &str); 17] = [
        (
            "corpus",
            "a.csv",
            b"id,type,body\n1,content,Some text\n2,other,More\n",
            "a.csv: there is no column `content`",
        ),
        (
            "corpus",
            "a.csv",
            b"id,text\n1,a\n",
            "a.csv: there is no column `content`; name the right one in corpus.columns.content",
        ),
        ("corpus", "a.csv", b"content\nfine\nnot, fine\n", "a.csv:3: the row has 2 fields under 1 names"),
        ("corpus", "a.csv", b"id,content\n1,\"open\n2,b\n", "a.csv:2: a double quote opens a field that never ends"),
        ("corpus", "a.csv", b"content\na\n\"b\\\"c\"\n", "a.csv:3: text follows the double quote"),
        ("corpus", "a.csv", b"content\r\na\r\n\r\nF\xfc\xdfe\r\n", "a.csv:4: this is not UTF-8"),
        ("corpus", "a.csv", b"content,date\na,01/02/2024\n", "a.csv:2: `01/02/2024` is no time"),
        ("corpus", "a.csv", long.as_bytes(), "a.csv:3: the document has 1048577 bytes"),
        ("corpus", "a.csv", b"content\n", "a.csv: there is no document"),
        ("corpus", "a.jsonl", b"{\"content\":\"a\"}\n{\"content\":\"b\"", "a.jsonl:2: at column"),
        ("corpus", "a.jsonl", b"{\"content\":\"Quorvantik\"}", "a.jsonl:1: the document holds `quorvantik`"),
        ("corpus", "a.jsonl.gz", cut_off, "a.jsonl.gz:"),
        ("corpus", "a.parquet", b"content", "a.parquet: "),
        ("corpus", "a.xlsx", b"PK", "it must end in .csv"),
        ("queries", "q.csv", b"query;count\na;1,5\n", "q.csv:2: `1,5` is no weight"),
        ("queries", "q.csv", b"query,time\na,1\nb,\n", "q.csv:3: only one of this query and the first has a time"),
        ("queries", "q.txt", b"\n \n", "q.txt: there is no query"),
    ];
    for (key, name, bytes, expected) in flaws {
        let error = Rendered::of(key, name, bytes, &[]).err().expect(expected);
        assert!(error.is::<BadInput>() && error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_document_with_a_planted_word_is_refused() {
    let clean = Rendered::of("corpus", "clean.csv", CLEAN, &[]).unwrap();
    let planted = clean.messages().remove(0).content;
    let error = Rendered::of("corpus", "a.csv", format!("content\n{}", made_up_part(&planted)), &[]).err().unwrap();
    assert!(error.to_string().contains("a word that searchbench plants"), "{error}");
}

#[test]
fn a_group_stays_in_one_thread_unless_it_would_leave_spaces_empty() {
    let threads_of_groups = |groups: usize| {
        let rows = String::from_iter((0..592).map(|nth| format!("{0},{0}\n", nth % groups)));
        let mut threads = HashMap::<_, BTreeSet<_>>::new();
        for message in &Rendered::of("corpus", "a.csv", format!("content,group\n{rows}"), &[]).unwrap().messages()[8..]
        {
            threads.entry(own_part(message).to_owned()).or_default().insert(message.thread_index);
        }
        Vec::from_iter(threads.into_values().map(|threads| threads.len()))
    };
    assert_eq!(threads_of_groups(40), [1; 40]);
    assert!(threads_of_groups(1)[0] > 5);
}

#[test]
fn a_folder_gives_its_text_files_and_nothing_that_is_hidden_binary_or_linked() {
    let rendered = Rendered::with("corpus", "docs", &[], |folder| {
        fs::create_dir_all(folder.join(".git")).unwrap();
        for (name, bytes) in [
            ("a.md", b"plain".to_vec()),
            ("b.gz", gzipped("packed")),
            ("c.png", vec![137, 0]),
            (".git/d", b"hidden".to_vec()),
        ] {
            fs::write(folder.join(name), bytes).unwrap();
        }
        std::os::unix::fs::symlink(folder.join(".git/d"), folder.join("e")).unwrap();
    });
    let messages = rendered.unwrap().messages();
    assert_eq!(
        BTreeSet::from_iter(messages[8..].iter().map(own_part)),
        BTreeSet::from(["a.md\n\nplain", "b.gz\n\npacked"])
    );
}

#[test]
fn long_documents_are_written_and_read_in_batches_of_bounded_size() {
    let rendered = Rendered::of("corpus", "a.csv", format!("content\n{}", "a".repeat(1 << 18)), &[]).unwrap();
    let batches = rendered.artifacts.messages(&rendered.artifacts.parts[0], None).unwrap();
    let rows = Vec::from_iter(batches.map(|batch| batch.unwrap().num_rows()));
    assert!(rows.iter().sum::<usize>() == 600 && rows[0] <= 256, "{rows:?}");
}

#[test]
fn a_log_is_asked_in_turn_by_weight_or_in_its_own_rhythm() {
    let lines = Rendered::of("queries", "q.txt", "\u{feff}a b \r\n\r\n\"c\", -d\r\n", &[]).unwrap();
    let asked = lines.asked();
    assert_eq!([0, 1, 2].map(|at| asked[at].1.as_str()), ["a b", "\"c\", -d", "a b"]);
    assert_eq!(mode(&lines.artifacts.schedules.path), 0o700);

    let weighted = Rendered::of("queries", "q.csv", "q,count\noften,9\nseldom,1\nnever,0\n", &[]).unwrap().asked();
    let count = |text: &str| weighted.iter().filter(|(_, own)| own == text).count();
    assert!((15..45).contains(&count("seldom")) && count("often") + count("seldom") == 300);

    let timed = "query,time\nthird,2024-01-01 10:00:09\nfirst,2024-01-01 10:00:00\nsecond,2024-01-01 10:00:01\n";
    let rhythm = Rendered::of("queries", "q.csv", timed, &["phases.log.speed=2"]).unwrap().asked();
    let due = Vec::from_iter(rhythm.iter().map(|(query, text)| (query.due_us.as_millis(), text.as_str())));
    assert_eq!(due, [(0, "first"), (500, "second"), (4500, "third")]);
    let error = Rendered::of("queries", "q.txt", "a", &["phases.log.speed=2"]).err().unwrap();
    assert!(error.to_string().contains("the queries have no times"), "{error}");
}

#[test]
fn a_total_is_no_query_and_a_weight_with_two_readings_is_refused() {
    let asked =
        |rows: &str| Rendered::of("queries", "log.csv", format!("query;count\n{rows}"), &[]).map(|log| log.asked());
    assert_eq!(asked("tea;30\nmilk;10\nTotal;40\n").unwrap(), asked("tea;30\nmilk;10\n").unwrap());
    assert!(asked("tea;30\nmilk;10\ntotal;41\n").unwrap().iter().any(|(_, text)| text == "total"));
    let error = asked("tea;1.200\nmilk;10\n").unwrap_err().to_string();
    assert!(error.contains("log.csv: the weight `1.200` has two readings"), "{error}");
    assert!(asked("tea;1.200\nmilk;0.5\n").is_ok());
}
