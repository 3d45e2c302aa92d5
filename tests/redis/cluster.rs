//! A cluster of three primaries.

use redis::cluster::{ClusterClient, ClusterConnection};
use segfilter::mutable::redis::delete;

use super::*;
use crate::failures::errors_among_keys;
use crate::server::{PASSWORD, wait_until};

const CLUSTER: &str = "--cluster-enabled yes --cluster-require-full-coverage no --repl-diskless-sync-delay 0";

fn start_cluster(settings: &str) -> [Server; 3] {
    let nodes = [(); 3].map(|()| Server::start(&format!("{CLUSTER} {settings}")));
    for (index, (node, slots)) in nodes.iter().zip(["0 5460", "5461 10922", "10923 16383"]).enumerate() {
        node.run::<()>(&format!("CLUSTER ADDSLOTSRANGE {slots}"));
        for other in &nodes[..index] {
            node.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {}", other.port, other.bus_port));
        }
    }
    wait_for(&nodes);
    nodes
}

fn wait_for(nodes: &[Server]) {
    let formed = |info: String| info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384");
    wait_until("the cluster", || nodes.iter().all(|node| formed(node.run("CLUSTER INFO"))));
}

fn connect(nodes: &[Server]) -> ClusterConnection {
    ClusterClient::builder(nodes.iter().map(Server::url))
        .retries(0)
        .build()
        .unwrap()
        .get_connection()
        .unwrap()
}

#[test]
fn shards_spread_over_the_nodes_and_a_node_can_die_and_return() {
    let mut nodes = start_cluster("--appendonly yes --appendfsync always");
    let mut filter = filled(connect(&nodes), options(12));
    let shards_on_nodes = |nodes: &[Server; 3]| nodes.each_ref().map(|node| node.run::<u64>("DBSIZE"));
    assert!(shards_on_nodes(&nodes).iter().all(|&shards| shards >= 3), "{:?}", shards_on_nodes(&nodes));
    let mut second = RedisBloom::open(connect(&nodes), "seen").unwrap();
    assert_holds_all(&mut second);
    assert_eq!(second.count().unwrap(), 500);
    second.snapshot().unwrap().to_filter().unwrap().verify_keys(keys(0..500)).unwrap();

    nodes[1].kill();
    assert!((1..100).contains(&errors_among_keys(&mut filter)));
    assert!(filter.may_contain_batch(keys(0..500)).is_err());
    nodes[1].restart();
    wait_for(&nodes);
    assert_holds_all(&mut filter.attach(connect(&nodes)));

    assert!(delete(connect(&nodes), "seen").unwrap());
    assert_eq!(shards_on_nodes(&nodes), [0; 3]);
}

/// Moves the slot of `key`, in the steps that `redis-cli --cluster reshard` takes.
fn migrate(key: &str, from: &Server, to: &Server) {
    let slot: u16 = from.run(&format!("CLUSTER KEYSLOT {key}"));
    let [from_id, to_id] = [from, to].map(|node| node.run::<String>("CLUSTER MYID"));
    to.run::<()>(&format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
    from.run::<()>(&format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
    from.run::<()>(&format!("MIGRATE 127.0.0.1 {} {key} 0 60000 AUTH {PASSWORD}", to.port));
    [to, from].iter().for_each(|node| node.run::<()>(&format!("CLUSTER SETSLOT {slot} NODE {to_id}")));
}

/// A filter of one shard on a cluster, and its nodes with the one that has the shard first.
fn one_shard() -> (RedisBloom<ClusterConnection>, [Server; 3]) {
    let mut nodes = start_cluster("");
    let filter = RedisBloom::create(connect(&nodes), "seen", options(1)).unwrap();
    nodes.sort_by_key(|node| node.run::<u64>("DBSIZE") == 0);
    (filter, nodes)
}

/// A new client that follows redirections, and first asks `node` where the slots are.
fn open_through(node: &Server) -> RedisBloom<ClusterConnection> {
    RedisBloom::open(ClusterClient::new([node.url()]).unwrap().get_connection().unwrap(), "seen").unwrap()
}

fn replica_of(primary: &Server) -> Server {
    let (replica, id) = (Server::start(CLUSTER), primary.run::<String>("CLUSTER MYID"));
    replica.run::<()>(&format!("CLUSTER MEET 127.0.0.1 {} {}", primary.port, primary.bus_port));
    wait_for(std::slice::from_ref(&replica));
    replica.run::<()>(&format!("CLUSTER REPLICATE {id}"));
    wait_until("the replica", || replica.info("master_link_status") == "up");
    replica
}

fn promote(replica: &Server) {
    replica.run::<()>("CLUSTER FAILOVER TAKEOVER");
    wait_until("the takeover", || replica.info("role") == "master");
}

#[test]
fn resharding_raises_no_alarm_and_a_restart_after_it_does() {
    let (mut filter, mut nodes) = one_shard();
    filter.insert_batch(keys(500..600)).unwrap();
    migrate("seen", &nodes[0], &nodes[1]);
    // The snapshot still has the first node's stamp.
    nodes[1].run::<()>("SAVE");
    let mut filter = open_through(&nodes[1]);
    assert_eq!(filter.may_contain_batch(keys(500..600)).unwrap(), [true; 100]);
    filter.insert_batch(keys(0..500)).unwrap();

    nodes[1].restart();
    wait_for(&nodes);
    assert_eq!(errors_among_keys(&mut open_through(&nodes[1])), 100);
    // Moving the shard on does not wash the mark off.
    migrate("seen", &nodes[1], &nodes[2]);
    assert_eq!(errors_among_keys(&mut open_through(&nodes[2])), 100);
}

#[test]
fn a_failover_is_an_error_and_resharding_to_the_promoted_node_is_not() {
    let (mut filter, nodes) = one_shard();
    filter.insert_batch(keys(0..500)).unwrap();
    let replica = replica_of(&nodes[1]);
    // The replica sees keys arrive by migration, and must not take the failover for that.
    migrate("seen", &nodes[0], &nodes[1]);
    assert_holds_all(&mut open_through(&nodes[1]));
    let written = nodes[1].info("master_repl_offset").parse::<u64>().unwrap();
    wait_until("replication", || replica.info("master_repl_offset").parse::<u64>().unwrap() >= written);
    wait_until("the slot", || {
        replica
            .connect()
            .req_command(redis::cmd("EXISTS").arg("seen"))
            .is_ok_and(|reply| format!("{reply:?}").contains(&nodes[1].port.to_string()))
    });
    promote(&replica);
    let mut filter = open_through(&replica);
    assert_eq!(errors_among_keys(&mut filter), 100);
    filter.accept_loss().unwrap();

    let promoted = replica.run::<String>("CLUSTER MYID");
    let is_primary = |line: &str| line.starts_with(&promoted) && line.contains("master");
    wait_until("the news", || nodes[2].run::<String>("CLUSTER NODES").lines().any(is_primary));
    for (from, to) in [(&replica, &nodes[2]), (&nodes[2], &replica)] {
        migrate("seen", from, to);
        assert_holds_all(&mut open_through(to));
    }
}
