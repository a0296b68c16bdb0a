//! Resolves the programs that container images and Compose services start. An image without an explicit entrypoint is
//! assumed to run the program with the same name.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::files::join_path;
use super::resolution::{CommandLocation, CommandOrigin, ResolvedCommand};
use super::traversal::{QueuedSource, SourceTraversal};
use crate::ops::scan::{ComposeService, SourceFile, read_compose_services};
use crate::shell::{ParsedArguments, Word, format_quoted_words, matches_any_glob};

const COMPOSE_FILE_NAMES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

impl SourceTraversal<'_> {
    pub(super) fn follow_container(&mut self, command: &ResolvedCommand) {
        let Some(program) = command.invocation.get_program().as_known() else { return };
        if !matches!(
            program,
            "docker" | "podman" | "nerdctl" | "finch" | "docker-compose" | "podman-compose" | "kubectl" | "oc"
        ) {
            return;
        }
        let Some((path, arguments)) = command.invocation.parse_with_catalog() else { return };
        if arguments.has_flag("--help --dry-run") {
            return;
        }
        let operands = arguments.list_operands();
        let is_compose =
            program.ends_with("-compose") || path.first().is_some_and(|subcommand| subcommand == "compose");
        match (path.last().and_then(|subcommand| subcommand.as_known()), &operands[..]) {
            (Some("run"), [name, command_words @ ..]) => {
                let services = if is_compose { self.load_services(command) } else { Vec::new() };
                let service = services.iter().find(|(_, service)| name == service.name.as_str());
                let entrypoint =
                    arguments.get_flag_value("--entrypoint").map(|entrypoint| entrypoint.to_source().into_owned());
                match (entrypoint, service) {
                    (Some(entrypoint), _) => self.queue_derived(
                        command,
                        &format!("{entrypoint} {}", format_quoted_words(command_words)),
                        false,
                    ),
                    (None, Some((file, service))) => self.queue_service(command, file, service, command_words),
                    (None, None) => self.queue_image(command, *name, command_words),
                }
            }
            (Some("up"), names) => self.follow_compose_up(command, names),
            (None, [subcommand, ..])
                if matches_any_glob("run debug", subcommand) && matches!(program, "kubectl" | "oc") =>
            {
                self.follow_pod(command, &arguments, &operands)
            }
            _ => {}
        }
    }

    fn follow_pod(&mut self, command: &ResolvedCommand, arguments: &ParsedArguments, operands: &[Word]) {
        let words = &operands[arguments.operand_count_before_dashes.unwrap_or(operands.len())..];
        self.queue_derived(command, &format_quoted_words(words), !arguments.has_flag("--command"));
        if let Some(image) = arguments.get_flag_value("--image").filter(|_| !arguments.has_flag("--command")) {
            self.queue_image(command, image, words);
        }
    }

    fn follow_compose_up(&mut self, command: &ResolvedCommand, names: &[Word]) {
        let services = self.load_services(command);
        let enables_profiles = command.invocation.words().iter().any(|word| word.starts_with("--profile"));
        let default_services =
            services.iter().filter(|(_, service)| names.is_empty() && (enables_profiles || !service.has_profiles));
        let mut stack: Vec<_> = default_services
            .map(|(_, service)| service.name.as_str())
            .chain(names.iter().filter_map(|name| name.as_known()))
            .collect();
        let mut visited_services = BTreeSet::new();
        while let Some(name) = stack.pop() {
            if visited_services.insert(name) {
                for (file, service) in services.iter().filter(|(_, service)| service.name == name) {
                    stack.extend(service.dependencies.iter().map(String::as_str));
                    self.queue_service(command, file, service, &[]);
                }
            }
        }
    }

    fn queue_image(&mut self, command: &ResolvedCommand, image: Word, arguments: &[Word]) {
        if !arguments.is_empty() {
            self.queue_derived(
                command,
                &format!("{} {}", format_image_program(image), format_quoted_words(arguments)),
                true,
            );
        }
    }

    /// Queues what `service` runs. Any `arguments` replace its `command`.
    fn queue_service(
        &mut self,
        command: &ResolvedCommand,
        file: &Rc<SourceFile>,
        service: &ComposeService,
        arguments: &[Word],
    ) {
        let words = if arguments.is_empty() {
            service.command.clone().unwrap_or_default()
        } else {
            format_quoted_words(arguments)
        };
        let image_program = format_image_program(service.image.as_ref().unwrap_or(&service.name).into());
        let programs = match &service.entrypoint {
            Some(entrypoint) => vec![entrypoint.clone()],
            None if words.is_empty() => Vec::new(),
            None => vec![String::new(), image_program, format_image_program(Word::new(&service.name))],
        };
        for program in programs {
            let origin =
                command.derive_file_origin(CommandLocation::new(file, service.offset), command.invocation.words());
            let is_speculative = origin.is_speculative || (service.entrypoint.is_none() && !program.is_empty());
            let text = format!("{program} {words}").into();
            let directory = command.invocation.directory.clone();
            self.queue_source(QueuedSource {
                text,
                directory,
                origin: CommandOrigin { is_speculative, ..origin },
                ..QueuedSource::default()
            });
        }
    }

    fn load_services(&self, command: &ResolvedCommand) -> Vec<(Rc<SourceFile>, ComposeService)> {
        let directory = self.get_directory(command);
        let words = command.invocation.words();
        let end = words.iter().position(|word| word == "run" || word == "up").unwrap_or(words.len());
        let arguments = command.invocation.parse_arguments(1, "-f --file", 0);
        let flags = arguments.flags.iter().filter(|flag| flag.word_index < end && flag.matches_any("-f --file"));
        let mut paths: Vec<_> = flags.filter_map(|flag| Some(join_path(&directory, flag.value?))).collect();
        if paths.is_empty() {
            let mut candidates =
                directory.ancestors().flat_map(|ancestor| COMPOSE_FILE_NAMES.map(|name| ancestor.join(name)));
            paths.extend(candidates.find(|path| path.is_file()));
        }
        let files = paths.iter().flat_map(|path| self.read_versions(path)).flatten();
        files
            .flat_map(|file| read_compose_services(&file.text).into_iter().map(move |service| (file.clone(), service)))
            .collect()
    }
}

/// Returns `terraform` for `docker.io/hashicorp/terraform:1.9`, and `aws` for `amazon/aws-cli`.
fn format_image_program(image: Word) -> String {
    let name = image.get_program_name().split(':').next().unwrap_or(image);
    let name = name.strip_suffix("-cli").unwrap_or(name);
    match name.as_known() {
        Some("opentofu") => "tofu".to_owned(),
        Some("azure") => "az".to_owned(),
        _ => name.to_quoted_source(),
    }
}
