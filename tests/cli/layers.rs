//! Checks the import rules of `src/`: the order of the layers, and no cycle among the children of a directory.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

/// A module or item path below the crate root.
type ItemPath = Vec<String>;

/// The modules whose children are ordered: each child imports only from those declared before it.
const ORDERED_MODULES: [&[&str]; 3] = [&[], &["ops"], &["frontend"]];

/// The declarations and paths of one source file. Modules under `#[cfg(test)]` are omitted.
#[derive(Default)]
struct SourceModule {
    /// The child modules that have their own file, in declaration order.
    children: Vec<String>,
    /// The target of each `use`, by the name that it binds.
    bindings: BTreeMap<String, ItemPath>,
    /// The paths that the code depends on, as written. A re-export is no dependency.
    dependencies: Vec<ItemPath>,
    inline_module_depth: usize,
}

impl SourceModule {
    fn add_use_tree(&mut self, mut prefix: ItemPath, tree: &syn::UseTree, is_reexport: bool) {
        let name = match tree {
            syn::UseTree::Path(path) => {
                prefix.push(path.ident.to_string());
                return self.add_use_tree(prefix, &path.tree, is_reexport);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.add_use_tree(prefix.clone(), item, is_reexport));
            }
            syn::UseTree::Name(name) => name.ident.to_string(),
            syn::UseTree::Rename(rename) => rename.ident.to_string(),
            syn::UseTree::Glob(_) => "self".to_owned(),
        };
        if name != "self" {
            prefix.push(name.clone());
            self.bindings.insert(name, prefix.clone());
        }
        if !is_reexport {
            self.add_dependency(&prefix);
        }
    }

    fn add_dependency(&mut self, path: &[String]) {
        let inner_super_count = path.iter().take(self.inline_module_depth).take_while(|name| *name == "super").count();
        self.dependencies.push(path[inner_super_count..].to_vec());
    }
}

impl Visit<'_> for SourceModule {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        let is_test_only = item.attrs.iter().any(|attribute| {
            attribute
                .meta
                .require_list()
                .is_ok_and(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
        });
        if is_test_only {
            return;
        }
        if item.content.is_none() {
            self.children.push(item.ident.to_string());
        }
        self.inline_module_depth += 1;
        visit::visit_item_mod(self, item);
        self.inline_module_depth -= 1;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use_tree(Vec::new(), &item.tree, !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add_dependency(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Vec<_>>());
        }
        visit::visit_path(self, path);
    }
}

#[derive(Default)]
struct ModuleTree(BTreeMap<ItemPath, SourceModule>);

/// For each directory, the children that each child imports from. The directory's own `mod.rs` is named `mod`.
type ImportGraphs = BTreeMap<ItemPath, BTreeMap<String, BTreeSet<String>>>;

impl ModuleTree {
    fn load(source_directory: &Path) -> Self {
        let mut tree = Self::default();
        let mut pending_paths = vec![ItemPath::new()];
        while let Some(module_path) = pending_paths.pop() {
            let stem = source_directory.join(if module_path.is_empty() { "lib".into() } else { module_path.join("/") });
            let source =
                fs::read_to_string(stem.with_extension("rs")).or_else(|_| fs::read_to_string(stem.join("mod.rs")));
            let mut module = SourceModule::default();
            module.visit_file(&syn::parse_file(&source.unwrap()).unwrap());
            pending_paths
                .extend(module.children.iter().map(|child| [&module_path[..], std::slice::from_ref(child)].concat()));
            tree.0.insert(module_path, module);
        }
        tree
    }

    /// Returns the module that defines `path` as written in `module_path`, following re-exports. Returns `None` for a
    /// path of another crate.
    fn find_defining_module(&self, module_path: &[String], path: &[String]) -> Option<ItemPath> {
        let mut current_path = module_path.to_vec();
        for (index, name) in path.iter().enumerate() {
            let module = &self.0[&current_path];
            match name.as_str() {
                "crate" => current_path.clear(),
                "super" => _ = current_path.pop(),
                "self" => {}
                _ if module.children.contains(name) => current_path.push(name.clone()),
                _ if index == 0 => return None,
                _ => {
                    return match module.bindings.get(name) {
                        Some(target) => self.find_defining_module(&current_path, target),
                        None => Some(current_path),
                    };
                }
            }
        }
        Some(current_path)
    }

    fn build_import_graphs(&self) -> ImportGraphs {
        let mut graphs = ImportGraphs::new();
        for (importer, module) in &self.0 {
            let targets = module.dependencies.iter().filter_map(|path| self.find_defining_module(importer, path));
            for target in targets.filter(|target| target != importer) {
                let shared_length = importer.iter().zip(&target).take_while(|(left, right)| left == right).count();
                let [from, to] = [importer, &target].map(|path| path.get(shared_length).map_or("mod", String::as_str));
                let graph = graphs.entry(importer[..shared_length].to_vec()).or_default();
                graph.entry(from.to_owned()).or_default().insert(to.to_owned());
            }
        }
        graphs
    }

    fn find_violations(&self) -> Vec<String> {
        let mut violations = Vec::new();
        for (directory, graph) in self.build_import_graphs() {
            let is_ordered = ORDERED_MODULES.iter().any(|ordered_module| *ordered_module == directory);
            let children = &self.0[&directory].children;
            let directory = directory.iter().fold("src".to_owned(), |prefix, name| format!("{prefix}/{name}"));
            for (from, to) in graph.iter().flat_map(|(from, targets)| targets.iter().map(move |to| (from, to))) {
                let [from_index, to_index] = [from, to].map(|name| children.iter().position(|child| child == name));
                if is_ordered && from_index < to_index {
                    violations.push(format!("{directory}: {from} imports {to}, which is declared after it"));
                } else if !is_ordered && is_reachable(&graph, to, from) {
                    violations.push(format!("{directory}: {from} imports {to}, which is part of a cycle"));
                }
            }
        }
        violations
    }
}

fn is_reachable(graph: &BTreeMap<String, BTreeSet<String>>, start: &String, goal: &String) -> bool {
    let mut visited_modules = BTreeSet::new();
    let mut pending_modules = vec![start];
    while let Some(node) = pending_modules.pop() {
        if visited_modules.insert(node) {
            pending_modules.extend(graph.get(node).into_iter().flatten());
        }
    }
    visited_modules.contains(goal)
}

#[test]
fn modules_import_only_from_lower_layers_and_form_no_cycle() {
    let violations = ModuleTree::load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).find_violations();
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn detects_upward_import_and_cycle_through_reexport() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("upper")).unwrap();
    for (path, source) in [
        ("lib.rs", "mod lower; mod upper;"),
        ("lower.rs", "fn call() { crate::upper::First::new(); }"),
        ("upper/mod.rs", "mod first; mod second; pub use first::First;"),
        ("upper/first.rs", "use super::second::Second; use crate::lower;"),
        ("upper/second.rs", "use super::{First}; #[cfg(test)] mod tests { use super::super::missing; }"),
    ] {
        fs::write(directory.path().join(path), source).unwrap();
    }
    let expected = [
        "src: lower imports upper, which is declared after it",
        "src/upper: first imports second, which is part of a cycle",
        "src/upper: second imports first, which is part of a cycle",
    ];
    assert_eq!(ModuleTree::load(directory.path()).find_violations(), expected);
}
