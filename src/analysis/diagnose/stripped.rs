//! The finding about code that has offsets for names.

use super::Times;
use crate::profile::{Finding, Module, Profile};

const NAMELESS_PERCENT: f64 = 10.0;
/// Distributions strip their libraries, and the caller of a nameless routine usually tells enough.
const NAMELESS_SYSTEM_PERCENT: f64 = 50.0;
const MODULES_NAMED: usize = 3;

pub fn stripped_program(name: &str) -> Finding {
    let evidence =
        format!("{name} has been stripped of its symbols, so its functions have offsets for names.");
    Finding::advice("stripped", evidence).cure(OWN_CURE)
}

const OWN_CURE: &str = "Link it without -s and do not run strip, or keep the symbols beside it with \
                        `objcopy --only-keep-debug` and `--add-gnu-debuglink`.";

pub fn stripped(profile: &Profile, times: &Times) -> Option<Finding> {
    if let Some(program) = profile.main_program().map(|id| &profile[id])
        && program.stripped
        && program.instrumented
    {
        return Some(stripped_program(program.name()));
    }
    let mut nameless = vec![0.0; profile.modules.len()];
    for (function, seconds) in times.by_function().filter(|&(id, _)| profile[id].nameless_offset().is_some())
    {
        nameless[profile[function].module.index()] += times.percent(seconds);
    }
    let is_stripped =
        |&(module, share): &(&Module, f64)| module.stripped && !module.path.starts_with('[') && share > 0.0;
    let mut modules: Vec<_> = profile.modules.iter().zip(nameless).filter(is_stripped).collect();
    modules.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (of_system, own): (Vec<_>, Vec<_>) =
        modules.iter().copied().partition(|(module, _)| module.is_system());
    let (own_share, system_share) = (sum(&own), sum(&of_system));
    if own_share + system_share > NAMELESS_SYSTEM_PERCENT
        && system_share > own_share
        && times.samples >= super::ENOUGH_SAMPLES
    {
        let distribution = profile.runs.first().map_or("", |run| &run.distribution);
        let cure = system_cure(distribution, of_system[0].0);
        return Some(Finding::advice("stripped", evidence(&modules)).cure(cure));
    }
    match own[..] {
        _ if own_share <= NAMELESS_PERCENT => None,
        [(module, _)] => Some(stripped_program(module.name())),
        _ => Some(Finding::advice("stripped", evidence(&own)).cure(OWN_CURE.replacen(" it ", " each ", 1))),
    }
}

fn sum(modules: &[(&Module, f64)]) -> f64 {
    modules.iter().map(|(_, share)| share).sum()
}

/// `modules` has the heaviest first.
fn evidence(modules: &[(&Module, f64)]) -> String {
    let share = sum(modules);
    let named = modules.iter().take(MODULES_NAMED).take_while(|&&(_, its)| its >= 1.0 || its == modules[0].1);
    let mut parts: Vec<_> = named.map(|(module, share)| format!("{} {share:.0}%", module.name())).collect();
    if let [(module, _)] = modules {
        return format!(
            "{share:.0}% of the time is in functions of {} that have offsets for names, because it has been \
             stripped of its symbols.",
            module.name()
        );
    }
    let others = modules.len() - parts.len();
    parts.extend((others > 0).then(|| format!("and {others} more")));
    format!(
        "{share:.0}% of the time is in functions that have offsets for names, because their modules have been \
         stripped of their symbols: {}.",
        parts.join(", ")
    )
}

/// `distribution` is as in `Run`: the first word that is known decides.
fn system_cure(distribution: &str, module: &Module) -> String {
    let path = &module.path;
    let of_debian = if ["libc.so", "libm.so", "ld-linux"].iter().any(|name| module.name().starts_with(name)) {
        "Install libc6-dbg".to_owned()
    } else {
        format!("Install the -dbgsym package that `find-dbgsym-packages {path}` (from debian-goodies) names")
    };
    let way = |id: &str| match id {
        "debian" => Some((Some(of_debian.clone()), Some("debian.net"))),
        "ubuntu" => Some((Some(of_debian.clone()), Some("ubuntu.com"))),
        "fedora" => {
            Some((Some(format!("Run `dnf debuginfo-install $(rpm -qf {path})`")), Some("fedoraproject.org")))
        }
        "rhel" | "centos" | "amzn" | "ol" => {
            Some((Some(format!("Run `dnf debuginfo-install $(rpm -qf {path})`")), None))
        }
        "suse" | "opensuse" | "sles" => {
            Some((Some(format!("Run `zypper install $(rpm -qf --qf %{{NAME}} {path})-debuginfo`")), None))
        }
        "arch" => Some((None, Some("archlinux.org"))),
        "alpine" => {
            Some((Some(format!("Install the -dbg package of what `apk info --who-owns {path}` names")), None))
        }
        _ => None,
    };
    let (install, domain) = distribution.split(' ').find_map(way).unwrap_or_else(|| {
        let any = "Install its debug package (on Debian, libc6-dbg or NAME-dbgsym; on Fedora, `dnf debuginfo-install NAME`)";
        (Some(any.to_owned()), None)
    });
    let download = domain
        .map(|domain| format!("report with --debuginfod and DEBUGINFOD_URLS=https://debuginfod.{domain}"));
    match (install, download) {
        (Some(install), Some(download)) => format!("{install} and report again, or {download}."),
        (Some(install), None) => format!("{install} and report again."),
        (None, download) => format!("To download the symbols, {}.", download.unwrap_or_default()),
    }
}
