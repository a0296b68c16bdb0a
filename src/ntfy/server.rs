//! Parses the URL and the credentials of an ntfy server.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderValue, Uri};

use super::NtfyUrlError;

/// An ntfy server. `Display` prints only the host, because the rest of the URL may be secret.
#[derive(Clone)]
pub struct NtfyServer {
    /// The scheme, host and path prefix, without credentials or a trailing slash.
    base_url: String,
    host: String,
    /// The query string including its `?`, or empty. It may contain credentials, as `?auth=`.
    query: String,
    pub(super) authorization: Option<HeaderValue>,
}

impl NtfyServer {
    /// Parses a server `url`. `token` takes precedence over credentials in the URL. Error messages include neither
    /// value.
    pub fn parse(url: &str, token: Option<&str>) -> Result<Self, NtfyUrlError> {
        let uri: Uri = url.trim().parse().map_err(|_| NtfyUrlError::InvalidUrl)?;
        let scheme = uri.scheme_str().map(str::to_ascii_lowercase);
        let scheme = scheme.filter(|scheme| scheme == "http" || scheme == "https").ok_or(NtfyUrlError::InvalidUrl)?;
        // An unescaped `/`, `?` or `#` in a password ends the authority early, and would leave the password in the host.
        let authority = uri.authority().ok_or(NtfyUrlError::InvalidUrl)?.as_str();
        if url.matches('@').count() != authority.matches('@').count() {
            return Err(NtfyUrlError::UnescapedPassword);
        }
        let (userinfo, host) =
            authority.rsplit_once('@').map_or((None, authority), |(userinfo, host)| (Some(userinfo), host));
        let hostname = uri.host().filter(|hostname| !hostname.is_empty()).ok_or(NtfyUrlError::InvalidUrl)?;
        if host != hostname && uri.port_u16().is_none() {
            return Err(NtfyUrlError::InvalidPort);
        }
        let authorization = match (token.map(str::trim).filter(|token| !token.is_empty()), userinfo) {
            (Some(token), _) => Some(format!("Bearer {token}")),
            (None, Some(userinfo)) => Some(encode_basic_auth(userinfo)),
            (None, None) => None,
        };
        let authorization = authorization.map(HeaderValue::try_from).transpose();
        Ok(Self {
            base_url: format!("{scheme}://{host}{}", uri.path().trim_end_matches('/')),
            host: host.to_owned(),
            query: uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            authorization: authorization.map_err(|_| NtfyUrlError::InvalidToken)?,
        })
    }

    /// Removes the last path segment and returns it as the topic name.
    pub(super) fn split_topic(mut self) -> Result<(Self, String), NtfyUrlError> {
        let (base_url, topic_name) = self.base_url.rsplit_once('/').unwrap_or_default();
        if base_url.ends_with(":/") {
            return Err(NtfyUrlError::MissingTopic);
        }
        if topic_name.len() > 64
            || !topic_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        {
            return Err(NtfyUrlError::InvalidTopic);
        }
        let topic_name = topic_name.to_owned();
        self.base_url.truncate(base_url.len());
        Ok((self, topic_name))
    }

    /// Returns an error if the URL has a path, because ntfy is always served from the root.
    pub fn require_root_path(self) -> Result<Self, NtfyUrlError> {
        if self.base_url.matches('/').count() == 2 { Ok(self) } else { Err(NtfyUrlError::UnexpectedPath) }
    }

    pub(super) fn without_credentials(&self) -> Option<Self> {
        let has_credentials = self.authorization.is_some() || !self.query.is_empty();
        has_credentials.then(|| Self { authorization: None, query: String::new(), ..self.clone() })
    }

    /// Returns the URL without credentials.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// Returns the request URL for `path`, including the query string.
    pub(super) fn build_endpoint_url(&self, path: &str) -> String {
        format!("{}/{path}{}", self.base_url, self.query)
    }
}

impl fmt::Display for NtfyServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)
    }
}

fn encode_basic_auth(userinfo: &str) -> String {
    let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
    let credentials: Vec<u8> = percent_decode_str(user).chain(*b":").chain(percent_decode_str(password)).collect();
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_moved_from_url_to_header() {
        let server = NtfyServer::parse(" HTTPS://ada:p%40ss@ntfy.example:8443/push/builds/?auth=x\r", None).unwrap();
        let (server, topic) = server.split_topic().unwrap();
        assert_eq!((server.base_url(), topic.as_str()), ("https://ntfy.example:8443/push", "builds"));
        assert_eq!(server.build_endpoint_url(&topic), "https://ntfy.example:8443/push/builds?auth=x");
        assert_eq!(server.to_string(), "ntfy.example:8443");
        assert_eq!(server.authorization.unwrap(), format!("Basic {}", BASE64_STANDARD.encode("ada:p@ss")));
        assert_eq!(NtfyServer::parse("http://a:b@c", Some("t\n")).unwrap().authorization.unwrap(), "Bearer t");
    }

    #[test]
    fn rejects_invalid_topic_urls() {
        for url in ["builds", "ntfy.example/a", "ftp://h/a", "https://h", "https://h/", "https://h/a.b", "http://h:x/a"]
        {
            assert!(NtfyServer::parse(url, None).and_then(NtfyServer::split_topic).is_err(), "{url}");
        }
        assert!(NtfyServer::parse("https://ada:12/34@h/a", None).is_err());
    }
}
