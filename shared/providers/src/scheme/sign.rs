//! Signing, as the provider would.

use sha2::{Digest, Sha256};

use super::message::{BODY_HASH, needs_body_hash};
use crate::description::{Key, Piece, StampLocation};
use crate::field::Field;
use crate::{Provider, Request, Scheme, Secret, VerifyError, form};

/// Why a request cannot be signed.
#[derive(Debug, thiserror::Error)]
pub enum SignError {
    /// No secret yields a key.
    #[error("no usable secret is set")]
    NoKey,
    /// The secrets can only verify.
    #[error("only the provider's public key is set, and signing takes a private one")]
    OnlyPublicKey,
    /// A value cannot go where the scheme puts it.
    #[error("{0} cannot be set: the request has no room for it, or the value does not fit there")]
    NoRoom(String),
    /// Something that is signed cannot be read.
    #[error(transparent)]
    Unreadable(#[from] VerifyError),
}

impl Provider {
    /// Signs `request` at its time of receipt, with every secret if there is room for several.
    /// A signed header that it lacks is set to `id`.
    pub fn sign(&self, secrets: &[Secret], id: &str, request: &mut Request) -> Result<(), SignError> {
        let is_form = form::is_form(request.content_type());
        let suits = |scheme: &&Scheme| !scheme.place.is_in_body() || matches!(scheme.place, Field::Form(_)) == is_form;
        let mut error = SignError::NoKey;
        for scheme in self.schemes.iter().filter(suits).chain(self.schemes.iter()) {
            let (keys, public): (Vec<_>, Vec<_>) =
                secrets.iter().filter_map(|secret| self.key(scheme, secret)).partition(Key::can_sign);
            if !keys.is_empty() {
                let signer = Signer { provider: self, scheme, keys, id };
                return if scheme.each { signer.sign_each(request) } else { signer.sign(request) };
            }
            if !public.is_empty() {
                error = SignError::OnlyPublicKey;
            }
        }
        Err(error)
    }
}

struct Signer<'a> {
    provider: &'a Provider,
    scheme: &'a Scheme,
    keys: Vec<Key>,
    id: &'a str,
}

impl Signer<'_> {
    fn write(&self, field: &Field, request: &mut Request, value: &str) -> Result<(), SignError> {
        field
            .write(self.provider.prefixes(), request, value)
            .ok_or_else(|| SignError::NoRoom(field.describe(self.provider.prefixes())))
    }

    fn sign_each(&self, request: &mut Request) -> Result<(), SignError> {
        let no_batch = || SignError::NoRoom(self.scheme.place.describe(self.provider.prefixes()));
        let elements = self.provider.elements(request).filter(|all| !all.is_empty()).ok_or_else(no_batch)?;
        let (mut signed, mut copied) = (Vec::new(), 0);
        for element in elements {
            let start = element.as_ptr().addr() - request.body.as_ptr().addr();
            let mut alone = Request { body: request.body.slice_ref(element), ..request.clone() };
            self.sign(&mut alone)?;
            signed.extend(request.body[copied..start].iter().chain(&alone.body));
            copied = start + element.len();
        }
        signed.extend(&request.body[copied..]);
        request.body = signed.into();
        Ok(())
    }

    fn sign(&self, request: &mut Request) -> Result<(), SignError> {
        let Self { provider, scheme, .. } = *self;
        if let Some(nonce) = &scheme.nonce {
            self.write(nonce, request, &hex::encode(&Sha256::digest(&request.body)[..25]))?;
        }
        let (mut time, mut entries) = (String::new(), Vec::new());
        if let Some(stamp) = &scheme.timestamp {
            time = stamp.unit.write(request.received);
            match &stamp.place {
                StampLocation::Field(field) => self.write(field, request, &time)?,
                StampLocation::Entry(prefix) => entries.push(format!("{prefix}{time}")),
            }
        }
        for piece in scheme.pieces() {
            let view = provider.whole(request);
            match piece {
                Piece::Field(field) if !field.is_in_body() && field.raw(view).is_none() => {
                    self.write(field, request, self.id)?
                }
                Piece::Parameters if needs_body_hash(view) => {
                    self.write(&Field::Query(BODY_HASH.into()), request, &hex::encode(Sha256::digest(&request.body)))?;
                }
                _ => {}
            }
        }

        let view = provider.whole(request);
        let url = scheme.urls(view).swap_remove(0);
        let message = scheme.message(view, &url, &time)?;
        let room = if scheme.separator.is_some() { usize::MAX } else { 1 };
        for key in self.keys.iter().take(room) {
            let signature = key.sign(&message).ok_or(SignError::NoKey)?;
            entries.push(format!("{}{}", scheme.prefix, scheme.encoding.encode(&signature)));
        }
        self.write(&scheme.place, request, &entries.join(scheme.separator.as_deref().unwrap_or_default()))
    }
}
