//! Walking dependencies, without recursion: a chain can be tens of thousands long.

use std::collections::{BTreeMap, BTreeSet};

/// Each node, and those that it needs.
pub struct Graph<K>(pub BTreeMap<K, Vec<K>>);

impl<K: Copy + Ord> Graph<K> {
    fn needs(&self, node: K) -> &[K] {
        self.0.get(&node).map_or(&[], Vec::as_slice)
    }

    /// Each node after those that it needs, and otherwise in key order. A cycle is returned as its path.
    pub fn order(&self) -> Result<Vec<K>, Vec<K>> {
        let (mut order, mut is_placed) = (Vec::new(), BTreeMap::new());
        for &start in self.0.keys() {
            let mut path = Vec::new();
            let mut next = Some(start);
            loop {
                match next.map(|node| (node, is_placed.get(&node))) {
                    Some((node, None)) => {
                        is_placed.insert(node, false);
                        path.push((node, self.needs(node).iter()));
                    }
                    Some((node, Some(false))) => {
                        return Err(path
                            .iter()
                            .map(|(node, _)| *node)
                            .skip_while(|other| *other != node)
                            .chain([node])
                            .collect());
                    }
                    Some((_, Some(true))) => {}
                    None => order.extend(
                        path.pop()
                            .map(|(node, _)| node)
                            .inspect(|node| _ = is_placed.insert(*node, true)),
                    ),
                }
                let Some((_, needs)) = path.last_mut() else {
                    break;
                };
                next = needs.next().copied();
            }
        }
        Ok(order)
    }

    /// For each node, the length of the longest chain that waits for it, itself included.
    pub fn chains(&self) -> BTreeMap<K, usize> {
        let mut chains = BTreeMap::new();
        for node in self.order().unwrap_or_default().into_iter().rev() {
            let longer = *chains.entry(node).or_insert(1) + 1;
            for needed in self.needs(node) {
                let chain = chains.entry(*needed).or_insert(longer);
                *chain = longer.max(*chain);
            }
        }
        chains
    }

    /// The node and all that wait for it, directly or not, each after those that it needs.
    pub fn downstream(&self, root: K) -> Vec<K> {
        let (mut order, mut reached) = (self.order().unwrap_or_default(), BTreeSet::new());
        order.retain(|&node| {
            (node == root
                || self
                    .needs(node)
                    .iter()
                    .any(|needed| reached.contains(needed)))
                && reached.insert(node)
        });
        order
    }
}
