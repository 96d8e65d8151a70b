//! The designs that a stream meets.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Design;
use crate::txn::{Op, Stream};

/// What is known of the array that a stream runs on.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// The array when the stream starts.
    pub initial: Option<Arc<Design>>,
    /// What each PDI id loads.
    pub pdis: BTreeMap<u16, Arc<Design>>,
    /// Whether the array may hold more than `initial` says, such as what another stream left.
    pub partial: bool,
}

impl Setting {
    pub fn is_empty(&self) -> bool {
        self.initial.is_none() && self.pdis.is_empty()
    }

    /// With the PDIs that a stream loads from its own ELF, unless others are given.
    pub fn completed(&self, stream: &Stream) -> Self {
        let mut setting = self.clone();
        if let Some(own) = stream.companions().and_then(|all| all.pdis.as_ref()) {
            for at in stream.ops() {
                if let Op::LoadPdi { id, .. } = at.op
                    && !setting.pdis.contains_key(&id)
                    && let Some(Ok(writes)) = own.writes.get(&id).cloned().map(Stream::from_words)
                {
                    setting.pdis.insert(id, Arc::new(Design::new(&writes, own.columns)));
                }
            }
        }
        setting
    }
}
