//! One run of a transform's file, in a runtime that has its limits.

use std::cell::Cell;
use std::sync::OnceLock;
use std::time::Instant;

use landfall_config::Script;
use rquickjs::context::EvalOptions;
use rquickjs::{Context, Ctx, Error, Function, Module, Object, Runtime, Value};

use super::host;
use super::log::Log;
use crate::runs::{TIME_LIMIT, TOO_SLOW};

const MEMORY_LIMIT: usize = 64 << 20;
const TOO_LARGE: &str = "it needs more than 64 MiB";
const STACK_LIMIT: usize = 1 << 20;

thread_local! {
    /// A context in which nothing has run.
    static NEXT: Cell<Option<Context>> = const { Cell::new(None) };
}

/// What is left of a run. A context is slow to free and to make, so dropping this does both while nobody waits.
pub struct Spent(Option<Context>);

impl Drop for Spent {
    fn drop(&mut self) {
        self.0 = None;
        NEXT.set(new_context().ok());
    }
}

fn new_context() -> Result<Context, Error> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MEMORY_LIMIT);
    runtime.set_max_stack_size(STACK_LIMIT);
    Context::full(&runtime)
}

pub struct Program {
    pub script: Script,
    /// Whether it has `import` or `export`. Hookdeck's files have neither, and need not hold in strict mode.
    is_module: OnceLock<bool>,
}

/// The function that a file gives.
pub struct Handler<'js> {
    pub function: Function<'js>,
    /// Whether it came through `addHandler`, and so expects what Hookdeck passes.
    pub is_hookdecks: bool,
}

/// Why a run has failed.
pub enum Failure {
    /// In the engine. An exception is still pending there.
    Engine(Error),
    /// The file does this, which it must not.
    Wrong(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl Program {
    pub fn new(script: &Script) -> Self {
        Self { script: script.clone(), is_module: OnceLock::new() }
    }

    /// Loads the file, and gives its function to `call`. An error starts with the file, and the line if there is one.
    pub fn run<T>(
        &self,
        log: Log,
        call: impl for<'js> FnOnce(&Ctx<'js>, Handler<'js>) -> Result<T, Failure>,
    ) -> (Result<T, String>, Spent) {
        let (path, deadline) = (&self.script.path, Instant::now() + TIME_LIMIT);
        let context = match NEXT.take().map_or_else(new_context, Ok) {
            Ok(context) => context,
            Err(error) => return (Err(format!("{path} cannot be started: {error}")), Spent(None)),
        };
        context.runtime().set_interrupt_handler(Some(Box::new(move || Instant::now() > deadline)));
        let result = context.with(|cx| {
            let result = self.load(&cx, log).and_then(|handler| call(&cx, handler));
            let is_late = Instant::now() > deadline;
            match result {
                Err(Failure::Engine(Error::Exception)) => Err(self.explain(&cx.catch(), is_late)),
                _ if is_late => Err(format!("{path}: {TOO_SLOW}")),
                Err(Failure::Engine(Error::WouldBlock)) => {
                    Err(format!("{path} waits for a promise that nothing settles"))
                }
                Err(Failure::Engine(Error::Allocation)) => Err(format!("{path}: {TOO_LARGE}")),
                Err(Failure::Engine(error)) => Err(format!("{path}: {error}")),
                Err(Failure::Wrong(what)) => Err(format!("{path} {what}")),
                Ok(value) => Ok(value),
            }
        });
        (result, Spent(Some(context)))
    }

    fn load<'js>(&self, cx: &Ctx<'js>, log: Log) -> Result<Handler<'js>, Failure> {
        let Script { path, text, env, .. } = &self.script;
        let host = host::install(cx, env, log)?;
        let exported = if *self.is_module.get_or_init(|| is_module(cx, text)) {
            let (module, loaded) = Module::declare(cx.clone(), &**path, &**text)?.eval()?;
            loaded.finish::<()>()?;
            module.get::<_, Value<'js>>("default")?.into_function()
        } else {
            let mut options = EvalOptions::default();
            (options.strict, options.filename) = (false, Some(path.clone()));
            cx.eval_with_options::<(), _>(&**text, options).map(|()| None)?
        };
        let is_hookdecks = exported.is_none();
        let function = exported.or(host.get::<_, Value<'js>>("handler")?.into_function());
        let function = function
            .ok_or_else(|| Failure::Wrong("has no function to call; write export default (request) => …".into()))?;
        Ok(Handler { function, is_hookdecks })
    }

    fn explain(&self, thrown: &Value<'_>, is_late: bool) -> String {
        let path = &self.script.path;
        let stack =
            thrown.as_object().and_then(|error: &Object<'_>| error.get::<_, String>("stack").ok()).unwrap_or_default();
        let line = stack.split(&format!("{path}:")).nth(1).and_then(|rest| rest.split([':', ')', '\n']).next());
        let place = line.map_or(path.clone(), |line| format!("{path}:{line}"));
        if is_late {
            return format!("{place}: {TOO_SLOW}");
        }
        match host::describe(thrown) {
            // With no room for an error, the engine throws null.
            _ if thrown.is_null() => format!("{place} threw null, or {TOO_LARGE}"),
            said if said.ends_with("out of memory") || said.ends_with("string too long") => {
                format!("{place}: {TOO_LARGE}")
            }
            said if said.contains("could not load module") => {
                format!("{place}: {said}; bundle its imports into one file")
            }
            said if thrown.is_error() => format!("{place}: {said}"),
            said => format!("{place} threw {said}"),
        }
    }
}

/// A function's body may have whatever a script may, and compiling one runs none of it.
fn is_module<'js>(cx: &Ctx<'js>, text: &str) -> bool {
    let compiled = cx.globals().get::<_, Function<'js>>("Function").and_then(|it| it.call::<_, ()>((text,)));
    compiled.inspect_err(|_| drop(cx.catch())).is_err()
}
