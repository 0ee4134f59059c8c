//! The request that a transform is given, and the one that it returns.

use std::collections::BTreeMap;

use landfall_core::event::Event;
use landfall_gateway::scripts::Returned;
use rquickjs::promise::MaybePromise;
use rquickjs::{Ctx, Function, IntoJs, Object, Type, Value};
use serde_json::json;
use url::form_urlencoded;

use super::sandbox::{Failure, Handler};
use super::{host, json_text};
use crate::documents;

const KEYS: [&str; 5] = ["body", "headers", "path", "query", "event"];
const CONTENT_TYPE: &str = "content-type";
const FORM: &str = "application/x-www-form-urlencoded";
const TO_FORM: &str = "(given) => `${new URLSearchParams(Symbol.iterator in given ? given : Object.entries(given)
    .flatMap(([name, value]) => [value ?? []].flat().map((it) => [name, typeof it === 'object' ? JSON.stringify(it) : it])))}`";

/// What `request.body` was made of.
enum Given<'a> {
    Json(&'a str),
    /// The JSON of a form's fields, which only Hookdeck's files are given.
    Form(&'a str),
    Text(&'a str),
}

/// Calls `handler` with an event. None means that nothing is to be sent.
pub fn call<'js>(
    cx: &Ctx<'js>,
    Handler { function, is_hookdecks }: Handler<'js>,
    destination: &str,
    event: &Event,
    body: &[u8],
) -> Result<Option<Returned>, Failure> {
    let json = documents::json_text(body);
    let form =
        (is_hookdecks && json.is_none()).then(|| documents::form(event, body)).flatten().map(|it| it.to_string());
    let text = String::from_utf8_lossy(if json.is_none() { body } else { &[] });
    let given = json.as_deref().map(Given::Json).or(form.as_deref().map(Given::Form)).unwrap_or(Given::Text(&text));

    let query = event.query.as_deref().unwrap_or_default();
    let mut request = json!({"headers": event.headers, "path": "", "query": query, "event": documents::event(event)});
    if is_hookdecks {
        request["parsed_query"] = documents::fields(form_urlencoded::parse(query.as_bytes()));
    }
    let request: Object<'js> = cx.json_parse(request.to_string())?.get()?;
    match given {
        Given::Json(json) | Given::Form(json) => request.set("body", host::json("parse", &json.into_js(cx)?)?)?,
        Given::Text(text) => request.set("body", text)?,
    }
    let names = json!({"name": destination, "source": {"name": event.source}, "destination": {"name": destination}});
    let context = cx.json_parse(json!({"connection": names}).to_string())?;

    let returned: Value<'js> = function.call::<_, MaybePromise<'js>>((request, context))?.finish()?;
    if returned.is_null() {
        return Ok(None);
    }
    let Some(returned) = returned.as_object().filter(|_| returned.type_of() == Type::Object) else {
        return Err(Failure::Wrong(format!(
            "returned {}; return the request, or null to send nothing",
            kind(&returned)?
        )));
    };
    if !is_hookdecks && let Some(key) = returned.keys::<String>().flatten().find(|key| !KEYS.contains(&&**key)) {
        return Err(Failure::Wrong(format!("returned a request with {key:?}; one has only {}", KEYS.join(", "))));
    }
    let mut headers = read_headers(&returned.get("headers")?)?.unwrap_or_else(|| event.headers.clone());
    let body = read_body(&returned.get("body")?, &given, event.headers.get(CONTENT_TYPE), &mut headers)?;
    let (path, query) = (read_part("path", &returned.get("path")?)?, read_part("query", &returned.get("query")?)?);
    Ok(Some(Returned { body: body.map(Into::into), headers, path, query }))
}

/// The name of `value`'s class in lower case, as in `array`, `map` or `undefined`.
fn kind<'js>(value: &Value<'js>) -> Result<String, Failure> {
    let prototype = value.ctx().globals().get::<_, Object<'js>>("Object")?.get::<_, Object<'js>>("prototype")?;
    let tag: String =
        prototype.get::<_, Function<'js>>("toString")?.call((rquickjs::function::This(value.clone()),))?;
    Ok(tag.trim_start_matches("[object ").trim_end_matches(']').to_lowercase())
}

fn to_form<'js>(fields: &Value<'js>) -> Result<String, Failure> {
    Ok(host::evaluate::<Function<'js>>(fields.ctx(), TO_FORM)?.call((fields.clone(),))?)
}

/// None if they are left as they were.
fn read_headers<'js>(value: &Value<'js>) -> Result<Option<BTreeMap<String, String>>, Failure> {
    /// More would not fit a request's head.
    const MOST: usize = 16 * 1024;
    let object = match (&*kind(value)?, value.as_object()) {
        ("undefined", _) => return Ok(None),
        ("object", Some(object)) => object,
        (other, _) => return Err(Failure::Wrong(format!("returned headers of type {other}; they must be an object"))),
    };
    let (mut headers, mut size) = (BTreeMap::new(), 0);
    for property in object.props::<String, Value<'js>>() {
        let (name, value) = property?;
        let name = name.to_ascii_lowercase();
        if value.is_null() {
            headers.remove(&name);
        } else if !["string", "number", "bigint", "boolean"].contains(&&*kind(&value)?) {
            return Err(Failure::Wrong(format!(
                "returned the header {name:?} as {}; give it text, or null",
                kind(&value)?
            )));
        } else if size <= MOST {
            let text = host::text(&value)?;
            size += name.len() + text.len();
            headers.insert(name, text);
        } else {
            return Err(Failure::Wrong("returned more than 16 KiB of headers".into()));
        }
    }
    Ok(Some(headers))
}

/// None if it is as it was given. A body of another kind gets its own content type, unless the transform has set one.
fn read_body(
    value: &Value<'_>,
    given: &Given<'_>,
    given_type: Option<&String>,
    headers: &mut BTreeMap<String, String>,
) -> Result<Option<String>, Failure> {
    let is_typed = headers.get(CONTENT_TYPE).is_some_and(|returned| Some(returned) != given_type);
    let has = |word| headers.get(CONTENT_TYPE).is_some_and(|returned| returned.to_lowercase().contains(word));
    let (is_form, is_json) = (has(FORM), has("json"));
    let (body, content_type) = match &*kind(value)? {
        "string" => {
            let text = host::text(value)?;
            return Ok(match given {
                Given::Text(given) if *given == text => None,
                Given::Json(given) if serde_json::from_str::<String>(given).is_ok_and(|given| given == text) => None,
                _ => Some(text),
            });
        }
        "urlsearchparams" => (to_form(value)?, FORM),
        "object" | "array" | "number" | "bigint" | "boolean" | "null" => {
            let json = Some(host::json("stringify", value)?).filter(Value::is_string);
            let json =
                host::text(&json.ok_or_else(|| Failure::Wrong("returned a body that JSON has no form for".into()))?)?;
            match given {
                Given::Form(given) if !is_typed && *given == json => return Ok(None),
                _ if is_form && value.is_object() && (is_typed || matches!(given, Given::Form(_))) => {
                    (to_form(value)?, FORM)
                }
                Given::Json(given) if json_text::is_rewritten(json.as_bytes(), given.as_bytes()) => return Ok(None),
                _ if is_json => return Ok(Some(json)),
                _ => (json, "application/json"),
            }
        }
        "undefined" => {
            return Err(Failure::Wrong("returned a request with no body; return { ...request, body }".into()));
        }
        other => {
            return Err(Failure::Wrong(format!("returned a body of type {other}; it must be JSON's values, or text")));
        }
    };
    if !is_typed {
        headers.insert(CONTENT_TYPE.into(), content_type.into());
    }
    Ok(Some(body))
}

fn read_part(name: &str, value: &Value<'_>) -> Result<String, Failure> {
    match &*kind(value)? {
        "undefined" | "null" => Ok(String::new()),
        "string" => Ok(host::text(value)?),
        "object" | "urlsearchparams" if name == "query" => to_form(value),
        other => Err(Failure::Wrong(format!("returned a {name} of type {other}; it must be text"))),
    }
}
