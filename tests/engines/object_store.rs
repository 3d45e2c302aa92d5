//! Indexing and pruning on a real S3 server, over a wire that fails.

use std::assert_matches;
use std::ops::Range;
use std::sync::{Arc, Barrier, LazyLock};

use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parquet::data_type::Int64Type;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use segfilter::Error;
use segfilter::catalog::{Catalog, Commit, Contents, Storage, UpdateOptions};
use segfilter::object_store::RemoteFolder;
use segfilter::parquet::{Doubt, Index, Predicate, Source};
use segfilter::scheme::Integers;
use tokio::runtime::Runtime;

use crate::s3::{Client, Fault, Server};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// Two row groups, with half of `ids` each in the columns `id`, `a`, `b` and `c`.
fn parquet_file(ids: Range<i64>) -> Vec<u8> {
    let schema = "message m { required int64 id; required int64 a; required int64 b; required int64 c; }";
    let (schema, ids) = (Arc::new(parse_message_type(schema).unwrap()), Vec::from_iter(ids));
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    for ids in ids.chunks(ids.len() / 2) {
        let mut group = writer.next_row_group().unwrap();
        while let Some(mut column) = group.next_column().unwrap() {
            column.typed::<Int64Type>().write_batch(ids, None, None).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

struct Lake {
    server: Arc<Server>,
    client: Client,
    folder: RemoteFolder,
    name: &'static str,
}

impl Lake {
    fn new(name: &'static str) -> Self {
        let server = Server::shared();
        let client = server.client();
        let folder = RemoteFolder::new(client.store.clone(), &format!("s3://lake/{name}")).unwrap();
        Self { server, client, folder, name }
    }

    fn path(&self, file: &str) -> Path {
        Path::parse(format!("{}/{file}", self.name)).unwrap()
    }

    fn put(&self, file: &str, ids: Range<i64>) {
        RUNTIME.block_on(self.client.store.put(&self.path(file), parquet_file(ids).into())).unwrap();
    }

    fn delete(&self, file: &str) {
        RUNTIME.block_on(self.client.store.delete(&self.path(file))).unwrap();
    }

    /// Puts more than a listing's page of objects, whose names start with `m`.
    fn fill_a_page(&self) {
        let markers = futures::stream::iter(0..1010).map(|number| self.path(&format!("m{number}.crc")));
        let puts = markers.map(async |path| self.client.store.put(&path, "crc".into()).await);
        RUNTIME.block_on(puts.buffer_unordered(8).try_collect::<Vec<_>>()).unwrap();
    }

    fn index(&self) -> segfilter::Result<usize> {
        Ok(self.folder.indexer()?.columns(["id"]).run()?.indexed)
    }

    /// The index must name this row group, and must know the file.
    fn assert_finds(&self, index: &Index, id: i64, path: &str, row_group: usize) {
        let candidates = index.prune(&Predicate::equals("id", id)).unwrap().candidates;
        let found = candidates.iter().find(|file| file.path == path).unwrap_or_else(|| panic!("lost {id}"));
        assert!(
            found.row_groups.as_ref().unwrap().contains(&row_group) && found.doubt.is_none(),
            "{found:?}"
        );
        assert!(candidates.len() <= 3, "{candidates:?}");
    }
}

#[test]
fn indexing_fetches_one_column_and_a_lookup_a_few_pages() {
    let lake = Lake::new("thrifty");
    (0..4).for_each(|file| lake.put(&format!("{file}.parquet"), file * 100_000..(file + 1) * 100_000));
    let received = |part: &str| {
        let requests = lake.client.take_requests();
        let own = requests.iter().filter(|request| request.method == "GET" && request.url.contains(part));
        (requests.len(), own.map(|request| request.bytes_received).sum::<u64>())
    };
    assert_eq!(lake.index().unwrap(), 4);
    let data_size: u64 = Source::list(&lake.folder).unwrap().iter().map(|file| file.size).sum();
    assert!((data_size / 4 - 9999..data_size * 3 / 10).contains(&received(".parquet").1));

    lake.assert_finds(&lake.folder.index().unwrap(), 260_000, "2.parquet", 1);
    let (requests, bytes) = received(".segfilter/");
    let catalog = Catalog::open_in(&lake.folder.index_folder().unwrap()).unwrap().unwrap();
    assert!(requests <= 7 && bytes < catalog.size() / 10, "{requests} requests, {bytes} bytes");

    assert_eq!(lake.index().unwrap(), 0);
    assert_eq!(received(".parquet").1, 0);
}

#[test]
fn an_overwritten_object_is_kept_until_it_is_indexed_again() {
    let lake = Lake::new("overwritten");
    let odd = "city=S%C3%A3o Paulo/é [1]#?+.parquet";
    lake.put(odd, 0..100);
    lake.put("gone.parquet", 100..200);
    // A folder whose name only starts the same.
    Lake::new("overwritten2").put("other.parquet", 0..100);
    assert_eq!(lake.index().unwrap(), 2);
    let before = Source::list(&lake.folder).unwrap().remove(0);

    lake.put(odd, 1000..1100);
    lake.put("new.parquet", 2000..2100);
    lake.delete("gone.parquet");
    assert_eq!(Source::list(&lake.folder).unwrap()[0].size, before.size);
    assert!(lake.folder.read(&before, 0..4).is_err(), "a read must not mix two versions");
    let pruning = lake.folder.index().unwrap().prune(&Predicate::equals("id", 1000)).unwrap();
    let kept: Vec<_> = pruning.candidates.iter().map(|file| (&*file.path, file.doubt)).collect();
    assert_eq!(kept, [(odd, Some(Doubt::Changed)), ("new.parquet", Some(Doubt::New))]);

    assert_eq!(lake.index().unwrap(), 2);
    lake.assert_finds(&lake.folder.index().unwrap(), 1099, odd, 1);
}

#[test]
fn a_listing_of_several_pages_is_whole_or_an_error() {
    let lake = Lake::new("paged");
    lake.fill_a_page();
    lake.put("a.parquet", 0..100);
    lake.put("z.parquet", 100..200);
    assert_eq!(lake.index().unwrap(), 2);
    let index = lake.folder.index().unwrap();

    lake.client.set_faults(
        |_, url| if url.contains("continuation-token") { Fault::Refuse(503) } else { Fault::None },
    );
    assert!(index.prune(&Predicate::equals("id", 150)).is_err());
    assert!(lake.index().is_err());
    lake.client.set_faults(|_, _| Fault::None);
    lake.assert_finds(&lake.folder.index().unwrap(), 150, "z.parquet", 1);
}

#[test]
fn a_compaction_between_any_two_pages_leaves_one_of_its_files_in_the_listing() {
    let (lake, compactor) = (Lake::new("compacted"), Arc::new(Lake::new("compacted")));
    lake.fill_a_page();
    let list = || {
        let files = Source::list(&lake.folder)?.into_iter().map(|file| file.path);
        Ok::<_, Error>((
            Vec::from_iter(files.filter(|path| path.ends_with(".parquet"))),
            lake.client.take_requests().len(),
        ))
    };
    // On a thread of its own, since the listing waits in a runtime.
    let before_each_page = |change: fn(&Lake, usize, usize), chosen: usize| {
        let (compactor, mut page) = (compactor.clone(), 0);
        lake.client.take_requests();
        lake.client.set_faults(move |_, _| {
            page += 1;
            std::thread::scope(|scope| scope.spawn(|| change(&compactor, page, chosen)).join().unwrap());
            Fault::None
        });
    };
    // The new file's name is on the first page, and the old one's on the second.
    for (chosen, requests) in [(1, 4), (2, 4), (3, 6), (4, 6)] {
        compactor.put("z.parquet", 0..100);
        compactor.delete("a.parquet");
        let compact = |lake: &Lake, page, chosen| {
            if page == chosen {
                lake.put("a.parquet", 0..100);
                lake.delete("z.parquet");
            }
        };
        before_each_page(compact, chosen);
        assert_eq!(list().unwrap(), (vec!["a.parquet".into()], requests), "before page {chosen}");
    }

    before_each_page(|lake, page, _| lake.put(&format!("b{page}.parquet"), 0..100), 0);
    assert_eq!(list().unwrap().1, 4, "new files alone need no third listing");
    before_each_page(|lake, page, _| lake.delete(&format!("m{}.crc", 100 + page)), 0);
    assert_matches!(list(), Err(Error::Conflict(_)));
}

#[test]
fn a_store_that_ignores_either_condition_is_refused_and_left_empty() {
    let lake = Lake::new("unconditional");
    lake.put("0.parquet", 0..100);
    for header in ["if-match", "if-none-match"] {
        lake.client.set_faults(
            move |method, _| if method == "PUT" { Fault::DropHeader(header) } else { Fault::None },
        );
        let refusal = lake.index().unwrap_err();
        assert_matches!(&refusal, Error::Unsupported(why) if why.contains("If-Match"));
        assert!(Storage::list(&lake.folder.index_folder().unwrap()).unwrap().is_empty());
    }
}

#[test]
fn an_objects_url_decodes_to_its_name() {
    let store = Arc::new(object_store::memory::InMemory::new());
    for url in ["s3://lake/a b/50%25", "s3://lake/a%20b/50%25/"] {
        let folder = RemoteFolder::new(store.clone(), url).unwrap();
        assert_eq!(folder.url_of("k=%2F/é+.parquet"), "s3://lake/a%20b/50%25/k=%252F/%C3%A9%2B.parquet");
        let name: String = (' '..='~').collect();
        let url = url::Url::parse(&folder.url_of(&name)).unwrap();
        assert_eq!(Path::from_url_path(url.path()).unwrap().as_ref(), format!("a b/50%/{name}"));
    }
    assert_eq!(RemoteFolder::new(store, "s3://lake").unwrap().url_of("a"), "s3://lake/a");
}

#[test]
fn throttling_only_slows_things_down() {
    let lake = Lake::new("throttled");
    (0..5).for_each(|file| lake.put(&format!("{file}.parquet"), file * 100..(file + 1) * 100));
    let mut tries = std::collections::HashMap::<String, u32>::new();
    lake.client.set_faults(move |method, url| {
        let tries = tries.entry(format!("{method} {url}")).and_modify(|tries| *tries += 1).or_default();
        [Fault::Refuse(503), Fault::Refuse(429), Fault::None].into_iter().nth(*tries as usize % 3).unwrap()
    });
    assert_eq!(lake.folder.indexer().unwrap().columns(["id"]).threads(1).run().unwrap().indexed, 5);
    lake.assert_finds(&lake.folder.index().unwrap(), 310, "3.parquet", 0);
}

#[test]
fn an_outage_at_any_request_of_an_update_loses_nothing() {
    let lake = Lake::new("outage");
    lake.put("0.parquet", 0..100);
    lake.index().unwrap();
    let mut failures = 0;
    for step in 1..22 {
        let (file, id) = (format!("{step}.parquet"), step * 100);
        lake.put(&file, id..id + 100);
        let mut sent = 0;
        lake.client.set_faults(move |_, _| {
            sent += 1;
            match sent.cmp(&step) {
                std::cmp::Ordering::Less => Fault::None,
                std::cmp::Ordering::Equal => Fault::LoseAnswer(403),
                std::cmp::Ordering::Greater => Fault::Refuse(403),
            }
        });
        failures += usize::from(lake.index().is_err());
        lake.client.set_faults(|_, _| Fault::None);

        let index = lake.folder.index().unwrap();
        lake.assert_finds(&index, 7, "0.parquet", 0);
        assert!(
            index
                .prune(&Predicate::equals("id", id))
                .unwrap()
                .candidates
                .iter()
                .any(|kept| kept.path == file)
        );
        lake.index().unwrap();
        lake.assert_finds(&lake.folder.index().unwrap(), id, &file, 0);
    }
    assert!((4..21).contains(&failures), "{failures}: the outages must reach past the last request");
}

#[test]
fn a_manifest_put_that_is_sent_twice_counts_once() {
    let lake = Lake::new("twice");
    lake.put("0.parquet", 0..100);
    let mut lost = false;
    lake.client.set_faults(move |method, url| {
        let first = method == "PUT" && url.ends_with("manifest") && !std::mem::replace(&mut lost, true);
        if first { Fault::LoseAnswer(500) } else { Fault::None }
    });
    assert_eq!(lake.index().unwrap(), 1);
    lake.assert_finds(&lake.folder.index().unwrap(), 7, "0.parquet", 0);
}

#[test]
fn of_two_updates_from_one_state_the_second_is_told_that_it_lost() {
    let lake = Lake::new("race");
    for round in [0_u64, 2] {
        let [first, second] = [round, round + 1].map(|id| {
            let update = UpdateOptions::default().begin::<Integers>(lake.folder.clone()).unwrap();
            update.add(id, [id]).unwrap();
            update
        });
        assert_matches!(first.try_commit().unwrap(), Commit::Done(_));
        assert_matches!(second.try_commit().unwrap(), Commit::Lost);
    }
    let catalog = Catalog::open_in(&lake.folder).unwrap().unwrap();
    catalog.verify().unwrap();
    assert_eq!(catalog.segments().unwrap(), [0, 2]);
}

#[test]
fn two_indexers_keep_each_others_columns() {
    let lake = Lake::new("indexers");
    (0..4).for_each(|file| lake.put(&format!("{file}.parquet"), file * 100..(file + 1) * 100));
    // Both have read the manifest before either writes it.
    let barrier = Arc::new(Barrier::new(2));
    std::thread::scope(|scope| {
        for column in ["id", "a"] {
            let (own, mut barrier) = (Lake::new("indexers"), Some(barrier.clone()));
            own.client.set_faults(move |method, url| {
                if let Some(barrier) = barrier.take_if(|_| method == "PUT" && url.ends_with("manifest")) {
                    barrier.wait();
                }
                Fault::None
            });
            scope.spawn(move || own.folder.indexer().unwrap().columns([column]).run().unwrap());
        }
    });
    let index = lake.folder.index().unwrap();
    assert_eq!(index.columns().len(), 2);
    lake.assert_finds(&index, 310, "3.parquet", 0);
}

#[test]
fn a_large_upload_appears_whole_or_is_aborted() {
    let lake = Lake::new("upload");
    let chunk: Vec<_> = (0..1_000_003_u32).map(|at| (at % 251) as u8).collect();
    let create = |give_up: bool| {
        lake.folder.create("large.run", &mut |out| {
            (0..18).try_for_each(|_| out.write_all(&chunk))?;
            if give_up { Err(segfilter::Error::Invalid("the writer gave up".into())) } else { Ok(()) }
        })
    };
    lake.client
        .set_faults(|_, url| if url.contains("partNumber=2") { Fault::Refuse(500) } else { Fault::None });
    for give_up in [false, true] {
        assert!(create(give_up).is_err());
        assert!(
            lake.client
                .take_requests()
                .iter()
                .any(|sent| sent.method == "DELETE" && sent.url.contains("uploadId"))
        );
        assert!(Storage::list(&lake.folder).unwrap().is_empty());
    }
    lake.client.set_faults(|_, _| Fault::None);
    create(false).unwrap();
    let Contents::Ranged(object) = lake.folder.open("large.run").unwrap() else { panic!("not ranged") };
    let len = chunk.len() as u64;
    assert!(
        object
            .read(&[0..len, 16 * len..17 * len, 17 * len..18 * len])
            .unwrap()
            .iter()
            .all(|read| *read == chunk)
    );
}

#[tokio::test]
async fn it_can_be_called_from_async_code() {
    let lake = Lake::new("async");
    assert!((0..200).all(|_| lake.folder.read_manifest().unwrap().is_none()));
}

#[test]
fn unusable_urls_are_explained() {
    let folder = |url| RemoteFolder::new(Arc::new(object_store::memory::InMemory::new()), url);
    let why = |result: segfilter::Result<RemoteFolder>| result.unwrap_err().to_string();
    assert!(why(folder("traces")).contains("not a URL"));
    assert!(why(folder("s3://lake/a#b")).contains("%23"));
    assert!(why(folder("s3://lake").unwrap().index_folder()).contains("whole bucket"));
    assert!(why(RemoteFolder::from_url("file:///traces")).contains("give its path"));
    assert_eq!(folder("s3://lake/a/b/").unwrap().index_folder().unwrap().url(), "s3://lake/a/b.segfilter/");
}

#[cfg(feature = "cli")]
#[test]
fn the_tool_indexes_and_prunes_a_url() {
    let lake = Lake::new("tool");
    (0..3).for_each(|file| lake.put(&format!("{file} %.parquet"), file * 100..(file + 1) * 100));
    let run = |arguments: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_segfilter"));
        let output = command.env_clear().envs(lake.server.settings()).args(arguments).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let (status, said) = run(&["prune", "s3://lake/tool", "--where", "id = 150"]);
    assert!(status == 2 && said.contains("no index"), "{said}");

    let local = tempfile::tempdir().unwrap();
    for place in [&[][..], &["--index", local.path().to_str().unwrap()], &["--index", "s3://lake/tool-index"]]
    {
        let (status, said) = run(&[&["index", "s3://lake/tool", "--column", "id"], place].concat());
        assert_eq!(status, 0, "{said}");
        let pruned = run(&[&["prune", "s3://lake/tool/", "--where", "id = 150"], place].concat());
        assert_eq!(pruned, (0, "s3://lake/tool/1%20%25.parquet\n".into()));
    }
}
