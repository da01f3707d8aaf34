//! What agy offers above the floor command, and which of it an error blames.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    Stream,
    Stdin,
    Effort,
    Model,
    NoSlashCommands,
    Agent,
    AddDir,
    Settings,
}

use Feature::*;

pub type Features = BTreeSet<Feature>;

impl Feature {
    pub const ALL: [Self; 8] = [
        Stream,
        Stdin,
        Effort,
        Model,
        NoSlashCommands,
        Agent,
        AddDir,
        Settings,
    ];

    pub fn flag(self) -> &'static str {
        match self {
            Stream => "--output-format",
            Stdin => "--input-format",
            Effort => "--effort",
            Model => "--model",
            NoSlashCommands => "--disable-slash-commands",
            Agent => "--agent",
            AddDir => "--add-dir",
            Settings => "--settings",
        }
    }

    /// agy's flag parser writes one dash where its help writes two.
    fn is_named_by(self, word: &str) -> bool {
        let name = word.trim_start_matches('-').split(['=', ':', ',']).next();
        word.starts_with('-') && name == Some(&self.flag()[2..])
    }
}

pub fn offered(help: &str) -> Features {
    let flags = help
        .lines()
        .flat_map(|line| line.split_whitespace().take_while(|w| w.starts_with('-')));
    let mut features: Features = flags.filter_map(|word| named(word, Feature::ALL)).collect();
    if !help.contains("stream-json") {
        features.remove(&Stream);
    }
    features
}

/// What to pass, given what agy offers and has rejected.
pub fn usable(offered: &Features, rejected: &Features, model: Option<&str>) -> Features {
    let mut features = offered - rejected;
    if !features.contains(&Stream) {
        features.remove(&Stdin);
    }
    let efforts = ["-low", "-medium", "-high", "-xhigh", "-max"];
    match model.filter(|_| features.contains(&Model)) {
        // Such a slug sets the effort itself, and conflicts with another.
        Some(slug) if efforts.iter().any(|effort| slug.ends_with(effort)) => {
            features.remove(&Effort)
        }
        Some(_) => false,
        None => features.remove(&Model),
    };
    features
}

/// The feature in `used` that `complaint` rejects.
pub fn blamed(complaint: &str, is_usage_error: bool, used: &Features) -> Option<Feature> {
    let says = |text| complaint.contains(text);
    let suspects: &[Feature] = if says("not recognized as a known model") {
        &[Model]
    } else if says("invalid model selection") || says("conflicts with --effort") {
        // The message names both. The effort goes first, since the user chose the model.
        &[Effort, Model]
    } else if says("unknown agent") || says("failed to construct executor") {
        &[Agent]
    } else if says("--settings:") {
        &[Settings]
    } else if is_usage_error {
        let mut words = complaint.split(|c: char| c.is_whitespace() || "\"'`()".contains(c));
        return words.find_map(|word| named(word, used.iter().copied()));
    } else {
        &[]
    };
    suspects
        .iter()
        .copied()
        .find(|suspect| used.contains(suspect))
}

fn named(word: &str, among: impl IntoIterator<Item = Feature>) -> Option<Feature> {
    among.into_iter().find(|feature| feature.is_named_by(word))
}

pub fn names(features: &Features) -> String {
    let name = |feature: &Feature| {
        if *feature == Stream {
            "stream-json"
        } else {
            feature.flag()
        }
    };
    let names: Vec<_> = features.iter().map(name).collect();
    if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    }
}
