//! The cryptography.

use std::borrow::Cow;

use base64::Engine;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use secrecy::{ExposeSecret, SecretSlice};
use serde::Deserialize;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};
use subtle::ConstantTimeEq;

use crate::Secret;
use crate::mac::hmac;
use crate::secret::{BASE64, KeyRule, same_token};

const SHARED: &str = "whsec_";
const PUBLIC: &str = "whpk_";
const PRIVATE: &str = "whsk_";
/// What precedes the point in the DER `SubjectPublicKeyInfo` of every P-256 key.
const P256_HEADER: &[u8] =
    b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
/// Each costs a pass over the body, and a stranger chooses how many there are.
const MAX_PUBLIC_SIGNATURES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Algorithm {
    HmacSha1,
    #[default]
    HmacSha256,
    HmacSha384,
    HmacSha512,
    Ed25519,
    /// Ed25519 over the SHA-256 of the message.
    Ed25519Sha256,
    /// ECDSA with SHA-256, and signatures in DER.
    EcdsaP256,
    /// The secret itself.
    Token,
    /// The same, where it is `user:password`.
    Basic,
}

impl Algorithm {
    pub fn is_token(self) -> bool {
        matches!(self, Self::Token | Self::Basic)
    }

    pub fn is_public(self) -> bool {
        matches!(self, Self::Ed25519 | Self::Ed25519Sha256 | Self::EcdsaP256)
    }

    fn hmac(self, key: &[u8], message: &[Cow<'_, [u8]>]) -> Option<Vec<u8>> {
        match self {
            Self::HmacSha1 => Some(hmac::<Sha1>(key, message)),
            Self::HmacSha256 => Some(hmac::<Sha256>(key, message)),
            Self::HmacSha384 => Some(hmac::<Sha384>(key, message)),
            Self::HmacSha512 => Some(hmac::<Sha512>(key, message)),
            _ => None,
        }
    }

    /// What a public-key signature is made over.
    fn input(self, message: &[Cow<'_, [u8]>]) -> Vec<u8> {
        if self != Self::Ed25519Sha256 {
            return message.concat();
        }
        let mut hash = Sha256::new();
        message.iter().for_each(|part| hash.update(part));
        hash.finalize().to_vec()
    }

    pub fn generate(self, rule: KeyRule, prefix: Option<&str>, random: &[u8; 32]) -> Option<Secret> {
        Some(Secret::new(&match (self, rule) {
            (Self::EcdsaP256, _) => {
                let pair =
                    EcdsaKeyPair::generate_pkcs8(&signature::ECDSA_P256_SHA256_ASN1_SIGNING, &SystemRandom::new());
                format!("{PRIVATE}{}", BASE64.encode(pair.ok()?))
            }
            _ if self.is_public() => format!("{PRIVATE}{}", BASE64.encode(random)),
            (Self::Basic, _) => format!("landfall:{}", hex::encode(random)),
            (Self::Token, KeyRule::Text) | (_, KeyRule::Hex) => {
                prefix.unwrap_or_default().to_owned() + &hex::encode(random)
            }
            _ => format!("{}{}", prefix.unwrap_or(SHARED), BASE64.encode(random)),
        }))
    }
}

/// What a secret is to an algorithm.
pub(crate) struct Key {
    algorithm: Algorithm,
    /// The shared key, or the public one.
    bytes: SecretSlice<u8>,
    private: Option<Private>,
}

enum Private {
    Ed25519(Ed25519KeyPair),
    P256(EcdsaKeyPair),
}

impl Private {
    /// After `whsk_` comes a seed, with or without its public key, or for P-256 a PKCS #8 document.
    fn read(algorithm: Algorithm, text: &str) -> Option<Self> {
        let bytes = KeyRule::Base64.decode(text, PRIVATE)?;
        let bytes = bytes.expose_secret();
        if algorithm == Algorithm::EcdsaP256 {
            let pair =
                EcdsaKeyPair::from_pkcs8(&signature::ECDSA_P256_SHA256_ASN1_SIGNING, bytes, &SystemRandom::new());
            return pair.ok().map(Self::P256);
        }
        let pair = match bytes.split_at_checked(32)? {
            (seed, []) => Ed25519KeyPair::from_seed_unchecked(seed),
            (seed, public) => Ed25519KeyPair::from_seed_and_public_key(seed, public),
        };
        pair.ok().map(Self::Ed25519)
    }

    fn public(&self) -> Vec<u8> {
        match self {
            Self::Ed25519(pair) => pair.public_key().as_ref().into(),
            Self::P256(pair) => [P256_HEADER, pair.public_key().as_ref()].concat(),
        }
    }
}

impl Key {
    pub fn read(algorithm: Algorithm, rule: KeyRule, secret: &Secret) -> Option<Self> {
        let text = secret.expose();
        if algorithm.is_public() && text.starts_with(PRIVATE) {
            let private = Private::read(algorithm, text)?;
            return Some(Self { algorithm, bytes: private.public().into(), private: Some(private) });
        }
        let bytes = rule.decode(text, if algorithm.is_public() { PUBLIC } else { SHARED })?;
        let key = bytes.expose_secret();
        let fits = match algorithm {
            Algorithm::Ed25519 | Algorithm::Ed25519Sha256 => key.len() == 32,
            Algorithm::EcdsaP256 => key.strip_prefix(P256_HEADER).is_some_and(|point| point.len() == 65),
            Algorithm::Basic => key.contains(&b':'),
            // Anyone could sign with a public key that was taken for a shared one.
            _ => !text.starts_with(PUBLIC),
        };
        fits.then_some(Self { algorithm, bytes, private: None })
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.expose_secret()
    }

    pub fn can_sign(&self) -> bool {
        self.private.is_some() || !self.algorithm.is_public()
    }

    pub fn public_text(&self, rule: KeyRule) -> Option<String> {
        let write = if rule == KeyRule::Hex { hex::encode::<&[u8]> } else { |bytes| BASE64.encode(bytes) };
        self.private.is_some().then(|| write(self.bytes()))
    }

    pub fn sign(&self, message: &[Cow<'_, [u8]>]) -> Option<Vec<u8>> {
        if let Some(mac) = self.algorithm.hmac(self.bytes(), message) {
            return Some(mac);
        }
        let input = self.algorithm.input(message);
        match &self.private {
            Some(Private::Ed25519(pair)) => Some(pair.sign(&input).as_ref().into()),
            Some(Private::P256(pair)) => Some(pair.sign(&SystemRandom::new(), &input).ok()?.as_ref().into()),
            None => self.algorithm.is_token().then(|| self.bytes().into()),
        }
    }

    /// Whether any of `signatures` is this key's for `message`.
    pub fn verifies(&self, message: &[Cow<'_, [u8]>], signatures: &[Vec<u8>]) -> bool {
        let public = match self.algorithm {
            Algorithm::Token | Algorithm::Basic => {
                return signatures.iter().any(|token| same_token(self.bytes(), token));
            }
            Algorithm::Ed25519 | Algorithm::Ed25519Sha256 => UnparsedPublicKey::new(&signature::ED25519, self.bytes()),
            Algorithm::EcdsaP256 => {
                UnparsedPublicKey::new(&signature::ECDSA_P256_SHA256_ASN1, &self.bytes()[P256_HEADER.len()..])
            }
            _ => return self.sign(message).is_some_and(|mac| signatures.iter().any(|found| found.ct_eq(&mac).into())),
        };
        let input = self.algorithm.input(message);
        signatures.iter().take(MAX_PUBLIC_SIGNATURES).any(|signature| public.verify(&input, signature).is_ok())
    }
}
