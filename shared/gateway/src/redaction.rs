//! Takes credentials out of what a server answers, which may echo them in any spelling, whole or in part.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

const REDACTED: &[u8] = b"[redacted]";
/// Shorter values are no secrets, and hiding them would garble a response.
const SHORTEST_SECRET: usize = 4;
/// So many bytes in a row of a random credential are hidden wherever they stand.
const PART_OF_RANDOM: usize = 6;
/// The same for one that is made of words, which the rest of a response may use too.
const PART_OF_WORDS: usize = 8;
/// From this length on, a segment of a URL's path is taken for a token even if it is made of words.
const LONG_SEGMENT: usize = 16;
/// Escapes nest, as when a URL is quoted in JSON that is quoted in a page.
const MOST_LAYERS: usize = 3;

/// The credentials of one request.
#[derive(Default)]
pub struct Credentials {
    /// Each with the length of the shortest part of it that is hidden.
    secrets: Vec<(Vec<u8>, usize)>,
}

impl Credentials {
    /// Adds a key or a token. Of a `whsec_` one, the bytes that it stands for count too.
    pub fn add_key(&mut self, key: &str) {
        let encoded = key.strip_prefix("whsec_");
        self.add(encoded.unwrap_or(key).as_bytes(), PART_OF_WORDS);
        if let Some(bytes) = encoded.and_then(decode_base64) {
            self.add(&bytes, PART_OF_WORDS);
        }
    }

    /// Adds a secret header's value, less the name of its scheme.
    pub fn add_header(&mut self, name: &HeaderName, value: &HeaderValue) {
        let text = String::from_utf8_lossy(value.as_bytes());
        let is_scheme = |word: &str| {
            name.as_str().ends_with("authorization") && word.bytes().all(|byte| byte.is_ascii_alphabetic())
                || ["basic", "bearer"].contains(&&*word.to_lowercase())
        };
        let (scheme, rest) = text.split_once(' ').filter(|(word, _)| is_scheme(word)).unwrap_or(("", &text));
        self.add_key(rest.trim());
        for (_, value) in rest.split([',', ';', '&']).filter_map(|parameter| parameter.split_once('=')) {
            self.add(value.trim_matches([' ', '"']).as_bytes(), PART_OF_WORDS);
        }
        if let Some(login) = decode_base64(rest.trim()).filter(|_| scheme.eq_ignore_ascii_case("basic")) {
            self.add_login(&login);
        }
    }

    /// Adds each of `headers` that is marked as sensitive.
    pub fn add_sensitive(&mut self, headers: &HeaderMap) {
        headers.iter().filter(|(_, value)| value.is_sensitive()).for_each(|(name, value)| self.add_header(name, value));
    }

    /// Adds what may be a credential in `url`: its login, its query's values, and what is no word in its path.
    pub fn add_url(&mut self, url: &Url) {
        let decode = |text| percent_decode_str(text).collect::<Vec<_>>();
        self.add_login(&[decode(url.username()), decode(url.password().unwrap_or_default())].join(&b':'));
        let mut names: Vec<_> = url.path().split('/').map(decode).collect();
        for (name, value) in url.query_pairs() {
            self.add(value.as_bytes(), PART_OF_WORDS);
            names.push(name.as_bytes().into());
        }
        for name in names.iter().filter(|name| name.len() >= LONG_SEGMENT || !is_words(name)) {
            self.add(name, LONG_SEGMENT);
        }
    }

    fn add_login(&mut self, login: &[u8]) {
        login.splitn(2, |byte| *byte == b':').chain([login]).for_each(|part| self.add(part, PART_OF_WORDS));
    }

    fn add(&mut self, secret: &[u8], part_of_words: usize) {
        if secret.len() >= SHORTEST_SECRET {
            let part = if is_words(secret) { part_of_words } else { PART_OF_RANDOM };
            self.secrets.push((secret.into(), part.min(secret.len())));
        }
    }

    /// `response` as text, with `[redacted]` in place of every trace of a credential.
    pub fn redact(&self, response: &[u8]) -> String {
        if response.len() < SHORTEST_SECRET {
            return String::from_utf8_lossy(response).into_owned();
        }
        let spellings: Vec<_> = self.secrets.iter().flat_map(|(secret, part)| spellings(secret, *part)).collect();
        let whole = Layer { bytes: response.into(), origins: (0..response.len()).map(|at| at..at + 1).collect() };
        let layers = std::iter::successors(Some(whole), Layer::unescaped).take(1 + MOST_LAYERS);
        let layers: Vec<_> = layers.map(|layer| layer.folded()).collect();
        // Most responses are a word or two, and lack a byte of nearly every part.
        let mut occurs = [false; 256];
        layers.iter().flat_map(|layer| &layer.bytes).for_each(|byte| occurs[usize::from(*byte)] = true);
        let may_occur = |part: &&[u8]| part.iter().all(|byte| occurs[usize::from(*byte)]);
        let mut parts = BTreeMap::<usize, HashSet<&[u8]>>::new();
        for (spelling, part) in &spellings {
            parts.entry(*part).or_default().extend(spelling.windows(*part).filter(may_occur));
        }

        let mut is_hidden = vec![false; response.len()];
        for Layer { bytes, origins } in layers {
            for (length, parts) in &parts {
                for (at, _) in bytes.windows(*length).enumerate().filter(|(_, window)| parts.contains(window)) {
                    is_hidden[origins[at].start..origins[at + length - 1].end].fill(true);
                }
            }
        }

        let mut text = Vec::new();
        for (at, byte) in response.iter().enumerate() {
            if !is_hidden[at] {
                text.push(*byte);
            } else if at == 0 || !is_hidden[at - 1] {
                text.extend(REDACTED);
            }
        }
        String::from_utf8_lossy(&text).into_owned()
    }
}

/// Whether `text` reads as words, as in `stripe-events`, `Payments.aspx`, `onPayment` and `oauth2`.
fn is_words(text: &[u8]) -> bool {
    text.split(|byte| b"-_.: ".contains(byte)).all(|word| {
        let digits = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let letters = &word[..word.len() - digits];
        let mut after_capitals = letters.split(u8::is_ascii_uppercase).skip(1);
        digits <= if letters.is_empty() { 4 } else { 2 }
            && letters.iter().all(u8::is_ascii_alphabetic)
            && after_capitals.all(|rest| rest.len() >= 2)
    })
}

fn decode_base64(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

/// `secret` as it is, in hex and in base64, each folded and with the length that `part` bytes have in it.
fn spellings(secret: &[u8], part: usize) -> Vec<(Vec<u8>, usize)> {
    let mut all = vec![(secret.to_vec(), part), (hex::encode(secret).into(), 2 * part)];
    // Inside a longer text it starts at one of three offsets, and shares its first and last characters.
    for offset in 0..3 {
        let encoded = BASE64_STANDARD.encode([&[0; 2][..offset], secret].concat()).into_bytes();
        let own = encoded[(offset * 4).div_ceil(3)..(offset + secret.len()) * 4 / 3].to_vec();
        all.extend([(own, part * 4 / 3), (encoded, (part * 4 / 3).max(PART_OF_WORDS))]);
    }
    let folded = all.into_iter().map(|(spelling, part)| {
        let spelling: Vec<_> = spelling.into_iter().filter_map(fold).collect();
        let part = part.min(spelling.len());
        (spelling, part)
    });
    folded.filter(|(_, part)| *part >= SHORTEST_SECRET).collect()
}

/// Drops or merges what differs between spellings: case, base64's two alphabets, a space as `+`, wrapped lines,
/// the separators of a hex dump, and the zeros of UTF-16.
fn fold(byte: u8) -> Option<u8> {
    match byte {
        0 | b'\t' | b'\n' | b'\r' | b' ' | b':' | b'+' | b'-' => None,
        b'_' => Some(b'/'),
        _ => Some(byte.to_ascii_lowercase()),
    }
}

/// A reading of a response, with the place in it that each byte comes from.
#[derive(Default)]
struct Layer {
    bytes: Vec<u8>,
    origins: Vec<Range<usize>>,
}

impl Layer {
    fn folded(&self) -> Self {
        let kept = self.bytes.iter().zip(&self.origins).filter_map(|(byte, from)| Some((fold(*byte)?, from.clone())));
        let (bytes, origins) = kept.unzip();
        Self { bytes, origins }
    }

    /// With one level of escapes undone, if there is any.
    fn unescaped(&self) -> Option<Self> {
        let (mut next, mut at) = (Self::default(), 0);
        while at < self.bytes.len() {
            let start = next.bytes.len();
            let length = match escape(&self.bytes[at..]) {
                Some((Escaped::Character(c), length)) => {
                    next.bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes());
                    length
                }
                Some((Escaped::Byte(byte), length)) => {
                    next.bytes.push(byte);
                    length
                }
                None => {
                    next.bytes.push(self.bytes[at]);
                    1
                }
            };
            let from = self.origins[at].start..self.origins[at + length - 1].end;
            next.origins.extend(std::iter::repeat_n(from, next.bytes.len() - start));
            at += length;
        }
        (next.bytes.len() < self.bytes.len()).then_some(next)
    }
}

enum Escaped {
    Byte(u8),
    Character(char),
}

/// The escape of a URL, a string literal or HTML that `text` starts with, and its length.
fn escape(text: &[u8]) -> Option<(Escaped, usize)> {
    let number = |digits: &[u8], radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let byte = |digits: Range<usize>| Some((Escaped::Byte(number(text.get(digits.clone())?, 16)? as u8), digits.end));
    match text {
        [b'%', ..] => byte(1..3),
        [b'\\', b'x', ..] => byte(2..4),
        [b'\\', b'u', ..] => Some((Escaped::Character(char::from_u32(number(text.get(2..6)?, 16)?)?), 6)),
        [b'\\', b'n' | b'r' | b't', ..] => Some((Escaped::Byte(b' '), 2)),
        [b'\\', other, ..] if other.is_ascii_punctuation() => Some((Escaped::Byte(*other), 2)),
        [b'&', ..] => {
            let end = text.iter().take(10).position(|byte| *byte == b';')?;
            let character = match &text[1..end] {
                b"amp" => '&',
                b"lt" => '<',
                b"gt" => '>',
                b"quot" => '"',
                b"apos" => '\'',
                [b'#', b'x' | b'X', digits @ ..] => char::from_u32(number(digits, 16)?)?,
                [b'#', digits @ ..] => char::from_u32(number(digits, 10)?)?,
                _ => return None,
            };
            Some((Escaped::Character(character), end + 1))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_URL_SAFE_NO_PAD;
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn of_header(name: &'static str, value: &str) -> Credentials {
        let mut credentials = Credentials::default();
        credentials.add_header(&HeaderName::from_static(name), &value.parse().unwrap());
        credentials
    }

    fn of_url(url: &str) -> Credentials {
        let mut credentials = Credentials::default();
        credentials.add_url(&url.parse().unwrap());
        credentials
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_token_is_hidden_in_every_spelling_and_in_part(token in r#"k9([a-zA-Z0-9]{4}[/"&=a-z]){5}Z"#) {
            let credentials = of_header("authorization", &format!("Bearer {token}"));
            let each = |spell: fn(u32) -> String| token.chars().map(|c| spell(c.into())).collect::<String>();
            let percent = utf8_percent_encode(&token, NON_ALPHANUMERIC).to_string();
            for echo in [
                token.clone(),
                token.to_uppercase(),
                token[..6].into(),
                token[9..17].into(),
                token[token.len() - 6..].into(),
                hex::encode_upper(&token),
                hex::encode(&token[3..12]),
                BASE64_STANDARD.encode(&token),
                token.replace('"', "\\\"").replace('/', "\\/"),
                token.replace('&', "&amp;").replace('"', "&quot;").replace('/', "&#x2F;"),
                each(|c| format!("\\u{c:04x}")),
                each(|c| format!("&#{c};")),
                percent.replace('%', "%25"),
                percent,
            ] {
                assert_eq!(credentials.redact(format!("Bearer ({echo})").as_bytes()), "Bearer ([redacted])", "{echo}");
            }
            for before in ["", "a", "ab"] {
                let echo = BASE64_URL_SAFE_NO_PAD.encode(format!("{before}{token}"));
                let left = credentials.redact(echo.as_bytes()).replace("[redacted]", "");
                assert!(left.len() <= before.len() + 3, "{echo} left {left}");
            }
        }
    }

    #[test]
    fn the_parts_of_a_login_and_the_bytes_of_a_key_are_hidden() {
        let login = BASE64_STANDARD.encode("billing:s3cr");
        for credentials in [of_header("authorization", &format!("Basic {login}")), of_url("https://billing:s3cr@a.b/")]
        {
            let echo = format!("Basic {login}, user billing, password s3cr");
            assert_eq!(credentials.redact(echo.as_bytes()), "Basic [redacted], user [redacted], password [redacted]");
        }
        assert_eq!(of_header("cookie", "a=b; sid=x7k2").redact(b"no session x7k2"), "no session [redacted]");

        let (key, mut credentials) = ([0x9c, 0xe1, 0x07, 0x88, 0xf3, 0x41, 0xaa, 0xd0], Credentials::default());
        credentials.add_key(&format!("whsec_{}", BASE64_STANDARD.encode(key)));
        assert_eq!(credentials.redact(br"b'\x9c\xe1\x07\x88\xf3A\xaa\xd0'"), "b'[redacted]'");
        assert_eq!(credentials.redact(b"key 9c:e1:07:88:f3:41:aa:d0."), "key [redacted].");
    }

    #[test]
    fn the_words_of_a_path_stay_and_its_tokens_go() {
        let trace = r#"File "/srv/api/v1/payments.py", in onPayment: no payment-events or notifications"#;
        for path in ["payments", "api/v1/payments", "payment-events/onPayment", "payment-notifications"] {
            assert_eq!(of_url(&format!("https://a.b/{path}")).redact(trace.as_bytes()), trace);
        }
        let credentials = of_url("https://a.b/hooks/T04AB/xK9fQ2/correct-horse-battery?key=pa%2Fss&7f3a9c");
        assert_eq!(
            credentials.redact(b"no /hooks/T04AB/xK9fQ2/correct-horse-battery?key=pa%2Fss&7f3a9c"),
            "no /hooks/[redacted]/[redacted]/[redacted]?key=[redacted]&[redacted]"
        );
    }
}
