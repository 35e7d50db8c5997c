//! One process while it lives: its mappings, and the unwinding of its stacks.

use std::fs::File;

use rustc_hash::FxHashMap;

use super::session::{Session, take};
use crate::capture::files::{Mapped, Sink};
use crate::capture::maps::MapsReader;
use crate::convert::event::{Mapping, Moment, ProcessKey, RunAddr, Snapshot};
use crate::convert::objects::{FileVersion, ObjectId};
use crate::convert::unwind::StackMemory;
use crate::convert::{Converter, SeenStack};
use crate::protocol::{self, kind};

pub struct LiveProcess {
    pub key: ProcessKey,
    pub pid: u32,
    /// Its `mem` in `/proc`, once a blocked thread has needed it.
    pub memory: Option<File>,
    pub is_gone: bool,
    maps: MapsReader,
    /// With the offset in each, by the runtime's id of a mapping. A deleted file may be out of reach the next time.
    objects: FxHashMap<u64, (ObjectId, u64)>,
}

impl LiveProcess {
    pub fn new(key: ProcessKey, pid: u32) -> Self {
        Self {
            key,
            pid,
            memory: None,
            is_gone: false,
            maps: MapsReader::new(pid),
            objects: FxHashMap::default(),
        }
    }

    pub fn take_mappings(&mut self, session: &Session, records: &[u8], sink: &mut Sink) {
        for (_, mut body) in session.records(records).filter(|&(found, _)| found == kind::MAPPING) {
            let Some(protocol::Mapping { id, epoch, start, end, offset, inode, modified_ns }) =
                take(&mut body)
            else {
                continue;
            };
            let path = body.split(|&byte| byte == 0).next().unwrap_or_default();
            let (addresses, version) = (RunAddr(start)..RunAddr(end), FileVersion { inode, modified_ns });
            let mapped = Mapped { pid: self.pid, addresses, offset, path, version };
            let open = || sink.files.open(sink.converter.objects(), &mapped);
            let (object, offset) = *self.objects.entry(id).or_insert_with(open);
            let (addresses, moment) = (mapped.addresses, Moment::Epoch(epoch));
            sink.converter.map(self.key, &Mapping { addresses, offset, object, moment, id: Some(id) });
        }
    }

    /// Code may have been unloaded.
    pub fn forget_present(&mut self, converter: &mut Converter) {
        converter.forget_present(self.key);
        self.maps = MapsReader::new(self.pid);
    }

    /// The stack of thread `tid`.
    pub fn unwind(
        &mut self,
        tid: u32,
        snapshot: Snapshot<impl StackMemory>,
        sink: &mut Sink,
    ) -> Option<SeenStack> {
        sink.converter.unwind(self.key, snapshot, |objects| {
            if self.is_gone { Vec::new() } else { self.maps.look(tid, sink.files, objects) }
        })
    }
}
