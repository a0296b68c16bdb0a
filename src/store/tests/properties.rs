//! The properties that hold for every record graph.

use std::collections::BTreeSet;

use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::fixture::{StoreFixture, get_commit_node_index, get_node_index};
use super::model::{Model, generate_model};
use crate::record::RecordKind;
use crate::store::{Entry, RefLocation, Store};

const CASE_COUNT: u32 = 300;
const SEED: u64 = 1;

/// Calls `assert_property` with `CASE_COUNT` random models, each with the store that was loaded from it.
fn check_property(assert_property: impl Fn(&Model, &Store<'_>)) {
    let fixture = StoreFixture::new();
    let config =
        Config { cases: CASE_COUNT, rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&generate_model(), |model| {
        assert_property(&model, &fixture.load_model(&model));
        Ok(())
    });
    result.unwrap();
}

fn collect_node_indexes<'s>(entries: impl IntoIterator<Item = Entry<'s>>) -> BTreeSet<usize> {
    entries.into_iter().map(get_node_index).collect()
}

#[test]
fn heads_match_the_model() {
    check_property(|model, store| {
        let heads = store.iter_entries().filter(|entry| entry.is_head());
        assert_eq!(collect_node_indexes(heads), model.filter_indexes(|index| model.is_head(index)));
    });
}

#[test]
fn lineages_match_the_model() {
    check_property(|model, store| {
        let lineages = store.list_lineages();
        assert_eq!(
            collect_node_indexes(lineages.iter().flat_map(|lineage| lineage.heads.clone())),
            model.filter_indexes(|index| model.is_head(index) && model.nodes[index].kind != Some(RecordKind::Retraction)),
        );
        for lineage in lineages {
            let root = get_node_index(lineage.root);
            let expected_state = model.compute_lineage_state(root);
            assert_eq!(lineage.compute_state(), expected_state);
            for head in lineage.heads {
                assert_eq!(model.find_root(get_node_index(head)), root);
                assert_eq!(head.compute_lineage_state(), expected_state);
            }
        }
    });
}

#[test]
fn retraction_matches_the_model() {
    check_property(|model, store| {
        assert_eq!(collect_node_indexes(store.iter_entries()), model.filter_indexes(|index| model.is_visible(index)));
        assert_eq!(
            collect_node_indexes(store.iter_retracted_entries()),
            model.filter_indexes(|index| model.is_stored(index) && model.is_retracted(index)),
        );
        assert_eq!(
            store.iter_retracted_refusals().map(|node| get_commit_node_index(node.commit)).collect::<BTreeSet<_>>(),
            model.filter_indexes(|index| model.nodes[index].kind.is_none() && model.is_retracted(index)),
        );
    });
}

#[test]
fn reachability_matches_the_model() {
    check_property(|model, store| {
        for entry in store.iter_all_entries() {
            let index = get_node_index(entry);
            for location in [RefLocation::Local, RefLocation::Mirror] {
                assert_eq!(entry.is_reachable_from(location), model.is_reachable_from(index, location), "node {index}");
                assert_eq!(
                    entry.is_reachable_after_retraction(location),
                    model.is_reachable_after_retraction(index, location),
                    "node {index}",
                );
            }
        }
    });
}

#[test]
fn ancestors_and_descendants_match_the_model() {
    check_property(|model, store| {
        for entry in store.iter_entries() {
            let index = get_node_index(entry);
            assert_eq!(
                collect_node_indexes(entry.iter_ancestors()),
                model.filter_indexes(|other| model.is_ancestor(other, index)),
            );
            assert_eq!(
                collect_node_indexes(entry.iter_descendants()),
                model.filter_indexes(|other| model.is_ancestor(index, other) && model.is_visible(other)),
            );
        }
    });
}

#[test]
fn superseded_record_has_a_trusted_descendant_with_a_retained_ref() {
    check_property(|model, store| {
        for location in [RefLocation::Local, RefLocation::Mirror] {
            let superseded_indexes = collect_node_indexes(store.find_superseded_entries(location));
            let retained_indexes = model.filter_indexes(|index| {
                model.nodes[index].ref_locations.contains(&location)
                    && !superseded_indexes.contains(&index)
                    && model.is_visible_and_trusted(index)
            });
            for &index in &superseded_indexes {
                assert!(retained_indexes.iter().any(|&retained| model.is_ancestor(index, retained)), "node {index}");
            }
        }
    });
}
