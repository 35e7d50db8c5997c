//! Which file a recording goes to, so that the ranks of a parallel job each get their own.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::native::DEFAULT_PROFILE;

/// Each launcher's variables for the rank and for the number of ranks. Slurm comes last, since
/// `mpirun` within an allocation passes on the values of its own `srun`.
const LAUNCHERS: [(&str, &str); 6] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PALS_NRANKS"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// From here up, Slurm's step numbers stand for the batch script, the interactive shell and the like.
const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;

/// What sets one recorder apart from the others of a job.
pub struct Identity {
    pub pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    /// Whether it is known to be the only rank.
    pub is_alone: bool,
}

impl Identity {
    pub fn new(pid: u32, host: String, variable: impl Fn(&str) -> Option<String>) -> Self {
        let number = |name| variable(name)?.trim().parse::<u32>().ok();
        // Slurm calls a batch script task 0, and also the shell of `salloc` or `srun --pty`.
        let step =
            number("SLURM_STEP_ID").or(number("SLURM_STEPID")).filter(|&step| step < FIRST_SPECIAL_STEP);
        let is_lone_shell = variable("SLURM_PTY_PORT").is_some() && number("SLURM_STEP_NUM_TASKS") == Some(1);
        let is_no_rank = |(rank, size)| {
            let is_from_slurm = match rank {
                "SLURM_PROCID" => variable("SLURM_JOB_ID").is_some() && step.is_none() || is_lone_shell,
                "PMI_RANK" | "PMIX_RANK" => is_lone_shell && number(size) == Some(1),
                _ => false,
            };
            is_from_slurm && number(rank) == Some(0)
        };
        let launcher = LAUNCHERS.into_iter().find(|&names| number(names.0).is_some() && !is_no_rank(names));
        Self {
            pid,
            host,
            rank: launcher.and_then(|(rank, _)| number(rank)),
            is_alone: launcher.is_none_or(|(_, size)| number(size) == Some(1)),
        }
    }
}

/// The file for `-o PATTERN`, or else for glibc's `GMON_OUT_PREFIX`, or else the default.
pub fn path(pattern: Option<&Path>, gmon_prefix: Option<&OsStr>, identity: &Identity) -> Result<PathBuf> {
    if let (None, Some(prefix)) = (pattern, gmon_prefix.filter(|prefix| !prefix.is_empty())) {
        // Pids repeat from host to host.
        let rank = identity.rank.map(|rank| format!(".{rank}")).unwrap_or_default();
        let mut name = prefix.to_owned();
        name.push(format!("{rank}.{}.arcprof", identity.pid));
        return Ok(name.into());
    }
    let (path, is_unique) = expand(pattern.unwrap_or(DEFAULT_PROFILE.as_ref()), identity)?;
    let is_shared = !is_unique && (pattern.is_none() || !identity.is_alone) && !path.starts_with("/dev/null");
    Ok(match identity.rank.filter(|_| is_shared) {
        Some(rank) => {
            let mut extension = OsString::from(rank.to_string());
            extension.extend(path.extension().into_iter().flat_map(|old| [".".as_ref(), old]));
            path.with_extension(extension)
        }
        None => path,
    })
}

/// Also tells whether the result differs from rank to rank.
fn expand(pattern: &Path, identity: &Identity) -> Result<(PathBuf, bool)> {
    if !pattern.as_os_str().as_encoded_bytes().contains(&b'%') {
        return Ok((pattern.to_owned(), false));
    }
    let refuse = |cause: &str| {
        Error::in_file(
            pattern,
            format_args!("{cause}; write %p for the pid, %r for the rank, %h for the host or %% for %"),
        )
    };
    let mut characters = pattern.to_str().ok_or_else(|| refuse("a name with % in it must be UTF-8"))?.chars();
    let (mut path, mut is_unique) = (String::new(), false);
    while let Some(character) = characters.next() {
        if character != '%' {
            path.push(character);
            continue;
        }
        let field = characters.next();
        is_unique |= matches!(field, Some('p' | 'r'));
        path += &match field {
            Some('p') => identity.pid.to_string(),
            Some('r') => identity.rank.unwrap_or(0).to_string(),
            Some('h') => identity.host.clone(),
            Some('%') => "%".to_owned(),
            _ => return Err(refuse("it has a % that stands for nothing")),
        };
    }
    Ok((path.into(), is_unique))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(pattern: Option<&str>, prefix: Option<&str>, variables: &[(&str, &str)]) -> String {
        let variable =
            |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        let identity = Identity::new(77, "node".into(), variable);
        match path(pattern.map(Path::new), prefix.map(OsStr::new), &identity) {
            Ok(path) => path.display().to_string(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_lone_recorder_writes_where_it_is_told() {
        assert_eq!(name(None, None, &[]), "profile.arcprof");
        assert_eq!(name(Some("a-%h-%r-%p-100%%"), Some("unused"), &[]), "a-node-0-77-100%");
        assert_eq!(name(None, Some("out/g"), &[]), "out/g.77.arcprof");
        assert!(name(Some("50%.arcprof"), None, &[]).contains("%% for %"));
    }

    #[test]
    fn ranks_never_share_a_file() {
        let rank = [("OMPI_COMM_WORLD_RANK", "3"), ("SLURM_PROCID", "1")];
        assert_eq!(name(None, None, &rank), "profile.3.arcprof");
        assert_eq!(name(Some("v1.2/run"), None, &rank), "v1.2/run.3");
        assert_eq!(name(Some("%h.arcprof"), None, &rank), "node.3.arcprof");
        assert_eq!(name(Some("r%r.arcprof"), None, &rank), "r3.arcprof");
        assert_eq!(name(None, Some("g"), &rank), "g.3.77.arcprof");
    }

    #[test]
    fn a_batch_script_is_not_a_rank() {
        let script = [("SLURM_PROCID", "0"), ("SLURM_JOB_ID", "9")];
        assert_eq!(name(None, None, &script), "profile.arcprof");
        assert_eq!(name(None, None, &[script[0], script[1], ("SLURM_STEP_ID", "0")]), "profile.0.arcprof");
    }

    #[test]
    fn an_interactive_shell_is_not_a_rank() {
        let within = |more: &[_]| {
            let job = [("SLURM_PROCID", "0"), ("SLURM_JOB_ID", "9"), ("SLURM_STEP_NUM_TASKS", "1")];
            name(None, None, &[more, &job].concat())
        };
        assert_eq!(within(&[("SLURM_STEP_ID", "4294967290")]), "profile.arcprof");
        let shell = [("SLURM_STEP_ID", "0"), ("SLURM_PTY_PORT", "4000"), ("PMIX_RANK", "0")];
        assert_eq!(within(&shell), "profile.arcprof");
        for launched in
            [[("PMI_RANK", "0"), ("PMI_SIZE", "4")], [("SLURM_STEP_NUM_TASKS", "4"), ("PMIX_RANK", "0")]]
        {
            assert_eq!(within(&[&launched[..], &shell].concat()), "profile.0.arcprof");
        }
    }
}
