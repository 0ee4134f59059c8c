//! From a filter's text to an expression whose names are known and whose memory is counted.

use std::collections::BTreeMap;
use std::fmt;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, SourceInfo, operators};
use landfall_config::unknown;

use super::functions::{self, ENV, pass_through};
use super::optional::soften;
use super::projection::Wanted;
use crate::documents::EVENT_FIELDS;

const VARIABLES: [&str; 3] = ["body", "headers", "event"];
/// An expression is evaluated on the stack of whatever thread has the event.
const MAX_DEPTH: usize = 96;
/// The parser recurses once for each term of a sum.
const PARSER_STACK: usize = 256 << 20;

pub struct Compiled {
    pub text: String,
    pub expression: IdedExpr,
    /// Each path that it reads, once, in the order of the text.
    pub reads: Vec<Read>,
    /// The parts of each variable that those need.
    pub wanted: BTreeMap<String, Wanted>,
    /// Whether it has a loop or a pattern.
    pub may_be_slow: bool,
}

/// A variable, and the keys that follow it.
pub struct Read {
    pub steps: Vec<String>,
    /// Whether only `has()` asks for it.
    pub is_presence: bool,
    pub line: usize,
}

pub struct Problem {
    /// The line of the filter, from 1.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for Read {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.steps[0])?;
        self.steps[1..].iter().try_for_each(|step| match step.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            true => write!(f, ".{step}"),
            false => write!(f, "[{step:?}]"),
        })
    }
}

pub fn compile(text: &str) -> Result<Compiled, Problem> {
    let problem = |message| Problem { line: 1, message };
    std::thread::scope(|scope| {
        let parser = std::thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, || parse(text));
        parser.map_err(|error| problem(error.to_string()))?.join().map_err(|_| problem("the syntax is wrong".into()))?
    })
}

fn parse(text: &str) -> Result<Compiled, Problem> {
    let (mut expression, source) = ENV.parser().parse_with_source_info(text).map_err(|all| {
        let ((line, column), said) = all.errors.first().map(|first| (first.pos, &*first.msg)).unwrap_or_default();
        // The list of every token that could have stood there helps nobody.
        let said = said.split(" expecting {").next().unwrap_or(said);
        Problem { line: line.max(1) as usize, message: format!("at character {column}: {said}") }
    })?;
    let mut walk = Walk { source, locals: Vec::new(), reads: Vec::new(), may_be_slow: false };
    walk.visit(&mut expression, 0)?;
    let mut wanted = BTreeMap::<_, Wanted>::new();
    for Read { steps, is_presence, .. } in &walk.reads {
        wanted.entry(steps[0].clone()).or_default().add(&steps[1..], !is_presence);
    }
    Ok(Compiled { text: text.into(), expression, reads: walk.reads, wanted, may_be_slow: walk.may_be_slow })
}

struct Walk {
    source: SourceInfo,
    /// The variables of the loops around the expression at hand.
    locals: Vec<String>,
    reads: Vec<Read>,
    may_be_slow: bool,
}

impl Walk {
    fn line(&self, id: u64) -> usize {
        let start = self.source.offset_for(id).map_or(0, |(start, _)| start as usize);
        1 + self.source.source.bytes().take(start).filter(|byte| *byte == b'\n').count()
    }

    fn visit(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), Problem> {
        let line = self.line(node.id);
        let problem = |message| Problem { line, message };
        if depth > MAX_DEPTH {
            return Err(problem(format!("the expression is nested more than {MAX_DEPTH} deep")));
        }
        if let Some(steps) = self.path(&node.expr) {
            let is_presence = matches!(&node.expr, Expr::Select(select) if select.test);
            self.note(Read { steps, is_presence, line }).map_err(problem)?;
            soften(node);
            return Ok(());
        }
        match &mut node.expr {
            Expr::Ident(name) if self.locals.contains(name) || ENV.types().find_type(name).is_some() => {}
            Expr::Ident(name) => {
                return Err(problem(format!("{} (text goes in quotes)", unknown("name", name, VARIABLES.into_iter()))));
            }
            Expr::Literal(_) => {}
            Expr::Select(select) => self.visit(&mut select.operand, depth + 1)?,
            Expr::List(list) => list.elements.iter_mut().try_for_each(|element| self.visit_kept(element, depth))?,
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { continue };
                    self.visit_kept(&mut entry.key, depth)?;
                    self.visit_kept(&mut entry.value, depth)?;
                }
            }
            Expr::Comprehension(each) => {
                self.may_be_slow = true;
                self.visit(&mut each.iter_range, depth + 1)?;
                self.visit(&mut each.accu_init, depth + 1)?;
                let outer = self.locals.len();
                self.locals.extend([&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).cloned());
                for part in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
                    self.visit(part, depth + 1)?;
                }
                self.locals.truncate(outer);
            }
            Expr::Call(call) => {
                self.may_be_slow |= call.func_name == "matches";
                resolve(call).map_err(problem)?;
                call.target
                    .as_deref_mut()
                    .into_iter()
                    .chain(&mut call.args)
                    .try_for_each(|it| self.visit(it, depth + 1))?;
                // A loop adds to its result in place, and each element of that is counted.
                let is_result =
                    matches!(call.args.first().map(|it| &it.expr), Some(Expr::Ident(name)) if name.starts_with('@'));
                if call.func_name == operators::ADD && !is_result {
                    pass_through(node, functions::COUNTED);
                }
            }
            Expr::Struct(_) | Expr::Unspecified => return Err(problem("a filter has no message types".into())),
        }
        soften(node);
        Ok(())
    }

    /// Visits what is copied into a list or a map.
    fn visit_kept(&mut self, node: &mut IdedExpr, depth: usize) -> Result<(), Problem> {
        self.visit(node, depth + 1)?;
        if !matches!(node.expr, Expr::Literal(LiteralValue::Int(_) | LiteralValue::Boolean(_))) {
            pass_through(node, functions::COUNTED);
        }
        Ok(())
    }

    /// The variable and the keys, if that is all that `expr` is.
    fn path(&self, mut expr: &Expr) -> Option<Vec<String>> {
        const KEYED: [&str; 3] = [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT];
        let mut steps = Vec::new();
        while steps.len() < MAX_DEPTH {
            let (step, outer) = match expr {
                Expr::Ident(name) if VARIABLES.contains(&&**name) && !self.locals.contains(name) => {
                    return Some([name.clone()].into_iter().chain(steps.into_iter().rev()).collect());
                }
                Expr::Select(select) => (&*select.field, &*select.operand),
                Expr::Call(call) if KEYED.contains(&&*call.func_name) => (literal(call.args.get(1)?)?, &call.args[0]),
                _ => break,
            };
            steps.push(step.to_owned());
            expr = &outer.expr;
        }
        None
    }

    fn note(&mut self, read: Read) -> Result<(), String> {
        match &read.steps[..] {
            [variable, field, ..] if variable == "event" && !EVENT_FIELDS.contains(&&**field) => {
                return Err(unknown("field of event", field, EVENT_FIELDS.into_iter()));
            }
            [variable, name, ..] if variable == "headers" && *name != name.to_lowercase() => {
                return Err(format!("headers has lower-case names; write {:?}", name.to_lowercase()));
            }
            _ => {}
        }
        match self.reads.iter_mut().find(|known| known.steps == read.steps) {
            Some(known) => known.is_presence &= read.is_presence,
            None => self.reads.push(read),
        }
        Ok(())
    }
}

fn literal(node: &IdedExpr) -> Option<&str> {
    if let Expr::Literal(LiteralValue::String(text)) = &node.expr { Some(text.inner()) } else { None }
}

/// Fails on a function that does not exist, and has a pattern that is written out compiled once.
fn resolve(call: &mut CallExpr) -> Result<(), String> {
    if let Some(Expr::Ident(namespace)) = call.target.as_ref().map(|target| &target.expr)
        && ENV.function(&format!("{namespace}.{}", call.func_name)).is_some()
    {
        (call.func_name, call.target) = (format!("{namespace}.{}", call.func_name), None);
    }
    if call.func_name == "matches"
        && let Some(pattern) = call.args.last().and_then(literal)
    {
        functions::pattern(pattern)?;
        call.args.splice(..0, call.target.take().map(|target| *target));
        call.func_name = functions::MATCHES.into();
    }
    let is_operator = call.func_name.starts_with(['_', '!', '-', '@']);
    match is_operator || ENV.function(&call.func_name).is_some() {
        true => Ok(()),
        false => Err(format!("there is no function {}()", call.func_name)),
    }
}
