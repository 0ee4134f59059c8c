//! What an owner asks to have registered.

/// The options of `landfall register`.
#[derive(Clone, Debug)]
pub struct Registering {
    /// The source's name.
    pub source: String,
    /// The URL to give the provider, if not the source's own.
    pub url: Option<String>,
    /// Patterns for the types to subscribe to. With none, those of last time, or else all.
    pub events: Vec<String>,
    /// Whether a subscription that sends elsewhere is to send here.
    pub take_over: bool,
    /// Which one, where there are several.
    pub subscription: Option<String>,
    /// Whether such subscriptions stay, and one is added.
    pub alongside: bool,
    /// Whether a test event is to follow.
    pub test: bool,
    /// Whether a stack's destinations get that test.
    pub deliver: bool,
}

/// The URL that is to be registered.
pub struct Registrable {
    /// As the provider must be given it.
    pub url: String,
    /// Whether the owner chose it, now or last time.
    pub(super) was_given: bool,
}
