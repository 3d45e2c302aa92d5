//! A cluster of three primaries.

use redis::cluster::{ClusterClient, ClusterConnection};
use segfilter::mutable::redis::delete;

use super::*;
use crate::failures::errors_among_keys;
use crate::server::wait_until;

fn start_cluster() -> [Server; 3] {
    let settings =
        "--cluster-enabled yes --cluster-require-full-coverage no --appendonly yes --appendfsync always";
    let nodes = [(); 3].map(|()| Server::start(settings));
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
    let mut nodes = start_cluster();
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
