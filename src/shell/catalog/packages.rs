//! Operating system package managers.

use super::EvaluationContext;
use super::prelude::*;

/// Returns whether apt runs directly on a hosted CI runner, whose image configures it to assume yes. A job container
/// has no such configuration, and is recognized by not using sudo.
fn is_on_hosted_runner(call: &ProgramCall) -> bool {
    let EvaluationContext { context, environment, options } = call.evaluation;
    let is_under_sudo = context.min_generation != Default::default() && !context.is_remote;
    options.io_config.is_headless
        && !options.io_config.sudo_may_prompt
        && environment.get_value("CI").is_some()
        && is_under_sudo
}

fn apt_requires_confirmation(call: &ProgramCall) -> bool {
    let quiet_level = call.arguments.flags.iter().filter(|flag| flag.name == "q").count();
    quiet_level < 2
        && !is_on_hosted_runner(call)
        && call.evaluate_condition(&LacksFlag(
            "-y --yes --assume-yes --assume-no --force-yes -s --simulate --dry-run --just-print \
        --print-uris --trivial-only -q=2 --quiet=2 -o=*assume-yes*",
        ))
}

#[rustfmt::skip]
pub static PROGRAMS: &[ProgramSpec] = &[
    define_program("apt apt-get aptitude apt-fast").with_value_flags("-o --option -t --target-release -c").with_cases(&[
        blocks_if("install|reinstall|remove|purge|upgrade|dist-upgrade|full-upgrade|autoremove|autopurge|build-dep",
            &[Predicate(apt_requires_confirmation)], CONFIRM_PROMPT, ADD_SHORT_YES),
        blocks_if("edit-sources", &[DEFAULT_EDITOR_BLOCKS], OPENS_EDITOR, Rewrite("tee /etc/apt/sources.list < FILE")),
        blocks_if("changelog", &[BlockingPager("PAGER")], STARTS_PAGER, PIPE_TO_CAT),
    ]),
    define_program("add-apt-repository apt-add-repository").with_cases(&[
        blocks_if("", &[HasOperand("ppa:*"), NO_YES_FLAG], CONFIRM_IF_TTY, ADD_SHORT_YES),
    ]),
    define_program("dpkg").with_cases(&[
        blocks_if("", &[HasFlag("-l --list"), NoKnownFlag("--no-pager"), BlockingPager("DPKG_PAGER PAGER")], STARTS_PAGER,
            DisablePager("--no-pager")),
    ]),
    define_program("dpkg-reconfigure").with_value_flags("-f --frontend -p").with_cases(&[
        blocks_if("", &[LacksFlag("-f=noninteractive --frontend=noninteractive"), EnvUnset("DEBIAN_FRONTEND")], WIZARD,
            AddGlobal("-f noninteractive")),
    ]),
    define_program("do-release-upgrade").with_cases(&[
        blocks_if("", &[LacksFlag("-f --frontend -c")], CONFIRM_PROMPT, AddGlobal("-f DistUpgradeViewNonInteractive")),
    ]),
    define_program("yum dnf dnf5 microdnf tdnf").with_value_flags("-c -x --exclude --enablerepo --disablerepo --repo --setopt")
        .with_cases(&[
        blocks_if("install|reinstall|remove|erase|update|upgrade|downgrade|autoremove|groupinstall|localinstall|distro-sync|\
            builddep|swap|group,module install,remove,enable", &[LacksFlag("-y --assumeyes --assumeno")], CONFIRM_PROMPT, ADD_SHORT_YES),
    ]),
    define_program("zypper").with_cases(&[
        blocks_if("install|in|remove|rm|update|up|dist-upgrade|dup|patch", &[LacksFlag("-n --non-interactive -y --no-confirm")],
            CONFIRM_PROMPT, AddGlobal("--non-interactive")),
    ]),
    define_program("pacman yay paru").with_cases(&[
        exempt_if("", &[HasFlag("--noconfirm -p --print -Q -F -T")]),
        blocks_if("", &[HasFlag("-R -U --remove --upgrade"), LacksFlag("")], CONFIRM_PROMPT, Append("--noconfirm")),
        blocks_if("", &[HasFlag("-S --sync"), LacksFlag("-s -i -l -g"), AnyOf(&[MinOperands(1), HasFlag("-u -c")])], CONFIRM_PROMPT,
            Append("--noconfirm")),
    ]),
    define_program("makepkg").with_cases(&[
        blocks_if("", &[HasFlag("-i -s --install --syncdeps"), LacksFlag("--noconfirm")], CONFIRM_PROMPT, Append("--noconfirm")),
    ]),
    define_program("apk").with_cases(&[blocks_if("", &[HasFlag("-i --interactive")], CONFIRM_PROMPT, Remove("-i --interactive"))]),
    define_program("emerge").with_cases(&[blocks_if("", &[HasFlag("-a --ask")], CONFIRM_PROMPT, Remove("-a --ask"))]),
    define_program("pkg").with_cases(&[
        blocks_if("install|upgrade|delete|remove|autoremove", &[NO_YES_FLAG, EnvUnset("ASSUME_ALWAYS_YES")], CONFIRM_PROMPT, ADD_SHORT_YES),
    ]),
    define_program("xbps-install").with_cases(&[
        blocks_if("", &[NO_YES_FLAG, AnyOf(&[MinOperands(1), HasFlag("-u")])], CONFIRM_PROMPT, ADD_SHORT_YES),
    ]),
    define_program("flatpak").with_cases(&[
        blocks_if("install|uninstall|update", &[LacksFlag("-y --assumeyes --noninteractive")], CONFIRM_IF_TTY, ADD_SHORT_YES),
    ]),
    define_program("choco").with_cases(&[
        blocks_if("install|upgrade|uninstall", &[LacksFlag("-y --yes --confirm")], CONFIRM_IF_TTY, ADD_SHORT_YES),
    ]),
    define_program("brew").with_cases(&[
        blocks_if("edit", &[BlockingEditor("HOMEBREW_EDITOR VISUAL EDITOR")], OPENS_EDITOR, Rewrite("brew cat {}")),
    ]),
    define_program("conda mamba micromamba").with_value_flags("-n --name -p --prefix -c --channel -f --file").with_subcommands(&[
        define_program("run").with_value_flags("-n --name -p --prefix --cwd").with_stop_operand(1).with_cases(&[
            runs_if("", &[], CommandSource::Operands(0), WrapperEffect::Transparent),
        ]),
    ]).with_cases(&[
        blocks_if("install|create|remove|uninstall|update|upgrade|clean|env remove",
            &[LacksFlag("-y --yes -d --dry-run"), EnvUnset("CONDA_ALWAYS_YES MAMBA_ALWAYS_YES")], CONFIRM_IF_TTY, ADD_SHORT_YES),
    ]),
    define_program("sdkmanager").with_cases(&[blocks_if("", &[HasFlag("--licenses")], CONFIRM_PROMPT, Prepend("yes |"))]),
    define_program("rustup-init").with_cases(&[blocks_if("", &[NO_YES_FLAG], TTY_CONFIRM_PROMPT, ADD_SHORT_YES)]),
];
