//! AWS Signature Version 4, for the requests that no SDK makes.

use std::time::SystemTime;

use anyhow::Result;
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use http::{HeaderMap, HeaderName, HeaderValue};

/// Who signs, and for what.
pub struct Signer<'a> {
    /// The keys.
    pub credentials: Credentials,
    /// The service's signing name.
    pub service: &'a str,
    /// Its region.
    pub region: &'a str,
    /// The time of signing.
    pub now: SystemTime,
}

impl Signer<'_> {
    /// Adds the signature to the `headers` of a request.
    pub fn sign(self, method: &str, url: &str, headers: &mut HeaderMap, body: &[u8]) -> Result<()> {
        let (mut settings, mut body) = (SigningSettings::default(), SignableBody::Bytes(body));
        if ["s3", "aoss", "vpc-lattice-svcs"].contains(&self.service) {
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        if self.service == "vpc-lattice-svcs" {
            body = SignableBody::UnsignedPayload;
        }
        let identity = self.credentials.into();
        let parameters = SigningParams::builder().identity(&identity).region(self.region).name(self.service);
        let parameters = parameters.time(self.now).settings(settings).build()?.into();
        let texts = headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let (signature, _) = sign(SignableRequest::new(method, url, texts, body)?, &parameters)?.into_parts();
        for (name, text) in signature.headers() {
            let mut value = HeaderValue::try_from(text)?;
            value.set_sensitive(name == "x-amz-security-token");
            headers.insert(HeaderName::try_from(name)?, value);
        }
        Ok(())
    }
}
