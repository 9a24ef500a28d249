//! Walking dependencies, without recursion: a chain can be tens of thousands long.

use std::collections::{BTreeMap, BTreeSet};

/// Each node, and those that it needs.
pub struct Graph<K>(pub BTreeMap<K, Vec<K>>);

/// How far a depth-first walk has come with a node.
enum Visit {
    /// It is on the path from where the walk began, so to meet it again is a cycle.
    OnPath,
    Placed,
}

impl<K: Copy + Ord> Graph<K> {
    /// Each node after those that it needs, and otherwise in key order. The error is a cycle, as a
    /// path that ends where it began.
    pub fn order(&self) -> Result<Vec<K>, Vec<K>> {
        let mut order = Vec::new();
        let mut visits = BTreeMap::new();
        for &start in self.0.keys() {
            if visits.contains_key(&start) {
                continue;
            }
            visits.insert(start, Visit::OnPath);
            // Each node on the path, with those of its needs that are yet to be looked at.
            let mut path = vec![(start, self.needs(start).iter())];
            while let Some((node, needs)) = path.last_mut() {
                let Some(&needed) = needs.next() else {
                    visits.insert(*node, Visit::Placed);
                    order.push(*node);
                    path.pop();
                    continue;
                };
                match visits.get(&needed) {
                    None => {
                        visits.insert(needed, Visit::OnPath);
                        path.push((needed, self.needs(needed).iter()));
                    }
                    Some(Visit::OnPath) => {
                        let nodes = path.iter().map(|(node, _)| *node);
                        let cycle = nodes.skip_while(|node| *node != needed);
                        return Err(cycle.chain([needed]).collect());
                    }
                    Some(Visit::Placed) => {}
                }
            }
        }
        Ok(order)
    }

    /// For each node, the length of the longest chain that waits for it, itself included.
    pub fn chains(&self) -> BTreeMap<K, usize> {
        let mut chains = BTreeMap::new();
        for node in self.order().unwrap_or_default().into_iter().rev() {
            let own = *chains.entry(node).or_insert(1);
            for needed in self.needs(node) {
                let chain = chains.entry(*needed).or_default();
                *chain = (own + 1).max(*chain);
            }
        }
        chains
    }

    /// The node and all that wait for it, directly or not, each after those that it needs.
    pub fn downstream(&self, root: K) -> Vec<K> {
        let mut downstream = Vec::new();
        let mut reached = BTreeSet::new();
        for node in self.order().unwrap_or_default() {
            let needs = self.needs(node);
            if node == root || needs.iter().any(|needed| reached.contains(needed)) {
                reached.insert(node);
                downstream.push(node);
            }
        }
        downstream
    }

    fn needs(&self, node: K) -> &[K] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::Graph;

    fn graph(nodes: &[(u8, &[u8])]) -> Graph<u8> {
        let nodes = nodes.iter().map(|(node, needs)| (*node, needs.to_vec()));
        Graph(nodes.collect())
    }

    #[test]
    fn a_node_comes_after_what_it_needs() {
        let graph = graph(&[(1, &[3]), (2, &[]), (3, &[])]);
        assert_eq!(graph.order(), Ok(vec![3, 1, 2]));
    }

    #[test]
    fn a_cycle_is_given_without_the_way_into_it() {
        let graph = graph(&[(1, &[2]), (2, &[3]), (3, &[2])]);
        assert_eq!(graph.order(), Err(vec![2, 3, 2]));
    }

    #[test]
    fn the_longest_chain_counts() {
        let graph = graph(&[(1, &[]), (2, &[1]), (3, &[2]), (4, &[1])]);
        assert_eq!(graph.chains(), [(1, 3), (2, 2), (3, 1), (4, 1)].into());
    }

    #[test]
    fn downstream_is_all_that_builds_on_a_node() {
        let graph = graph(&[(1, &[]), (2, &[1]), (3, &[2]), (4, &[1])]);
        assert_eq!(graph.downstream(2), [2, 3]);
    }
}
