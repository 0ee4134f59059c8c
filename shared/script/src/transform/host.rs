//! What Landfall gives the code in a sandbox. None of it reaches a file, the network or a timer.

use std::collections::BTreeMap;

use rquickjs::context::EvalOptions;
use rquickjs::convert::Coerced;
use rquickjs::function::{Rest, This};
use rquickjs::{Ctx, Exception, Function, Object, Result, TypedArray, Value};
use url::form_urlencoded;

use super::json_text;
use super::log::Log;

/// A form in a transform is parsed outside its memory, so its fields are counted.
const MAX_FIELDS: usize = 100_000;

/// Sets the globals up. The `handler` of the result is what the file has passed to `addHandler`.
pub fn install<'js>(cx: &Ctx<'js>, env: &BTreeMap<String, String>, log: Log) -> Result<Object<'js>> {
    let host = Object::new(cx.clone())?;
    macro_rules! offer {
        ($name:literal, $function:expr) => {
            host.set($name, Function::new(cx.clone(), $function)?)?
        };
    }
    offer!("load", |cx: Ctx<'js>, name: String| {
        evaluate::<Function<'js>>(
            &cx,
            if name == "numbers" { include_str!("numbers.js") } else { include_str!("globals.js") },
        )
    });
    offer!("log", move |Rest(values): Rest<Value<'js>>| log.add(|| describe_all(&values)));
    offer!("arePlain", |json: Value<'js>| text(&json).map(|json| json_text::are_plain(json.as_bytes())));
    offer!("encode", |cx: Ctx<'js>, value: Value<'js>| TypedArray::<u8>::new_copy(cx, text(&value)?));
    offer!("decode", |digits: String| String::from_utf8_lossy(&hex::decode(digits).unwrap_or_default()).into_owned());
    offer!("encodeField", |value: Value<'js>| text(&value)
        .map(|it| form_urlencoded::byte_serialize(it.as_bytes()).collect::<String>()));
    offer!("parseForm", |cx: Ctx<'js>, form: Value<'js>| {
        let form = text(&form)?;
        let pairs: Vec<_> = form_urlencoded::parse(form.as_bytes())
            .take(MAX_FIELDS + 1)
            .map(|it| vec![it.0.into_owned(), it.1.into_owned()])
            .collect();
        if pairs.len() > MAX_FIELDS {
            Err(Exception::throw_range(&cx, "the form has too many fields"))
        } else {
            Ok(pairs)
        }
    });
    evaluate::<Function<'js>>(cx, include_str!("prelude.js"))?.call::<_, ()>((host.clone(), env.clone()))?;
    Ok(host)
}

/// Runs code of Landfall's own.
pub fn evaluate<'js, T: rquickjs::FromJs<'js>>(cx: &Ctx<'js>, code: &str) -> Result<T> {
    let mut options = EvalOptions::default();
    options.filename = Some("<landfall>".into());
    cx.eval_with_options(code, options)
}

/// Calls `JSON.parse` or `JSON.stringify`, which keep numbers' digits.
pub fn json<'js>(method: &str, value: &Value<'js>) -> Result<Value<'js>> {
    value.ctx().globals().get::<_, Object<'js>>("JSON")?.get::<_, Function<'js>>(method)?.call((value.clone(),))
}

/// `value` as JavaScript makes a string of it, with U+FFFD for half of a surrogate pair.
pub fn text<'js>(value: &Value<'js>) -> Result<String> {
    let Coerced(string) = value.get::<Coerced<rquickjs::String<'js>>>()?;
    string.to_string().or_else(|_| evaluate::<Function<'js>>(value.ctx(), "''.toWellFormed")?.call((This(string),)))
}

fn describe_all(values: &[Value<'_>]) -> String {
    // No line is longer.
    const ENOUGH: usize = 2048;
    let mut line = String::new();
    for value in values {
        if line.len() < ENOUGH {
            line += &(describe(value) + " ");
        }
    }
    line.pop();
    line
}

/// `value` for a person. One that cannot be shown must not fail the attempt.
pub fn describe(value: &Value<'_>) -> String {
    let is_data = value.is_object() && !value.is_error() && !value.is_function();
    let shown = if is_data { json("stringify", value).and_then(|json| text(&json)) } else { text(value) };
    shown.unwrap_or_else(|_| {
        value.ctx().catch();
        format!("[{}]", value.type_name())
    })
}
