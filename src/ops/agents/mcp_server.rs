//! The name of the MCP server, and the environment variables that an agent must forward to it.

use crate::policy::settings::EnvVariable;

/// The name of this tool's MCP server in the agents' settings.
pub const MCP_SERVER_NAME: &str = "majordomus";

/// The variables used by this program, git configuration, ssh, proxies, TLS and credential helpers, in that order.
pub const FORWARDED_VARIABLES: [&str; 39] = [
    "XDG_STATE_HOME",
    "XDG_CONFIG_HOME",
    EnvVariable::DeviceKey.as_str(),
    EnvVariable::NtfyToken.as_str(),
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_EXEC_PATH",
    "SSH_AUTH_SOCK",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_SSH_VARIANT",
    "GIT_PROXY_COMMAND",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "GIT_HTTP_PROXY_AUTHMETHOD",
    "GIT_PROXY_SSL_CAINFO",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "XDG_CACHE_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "KRB5CCNAME",
    "GCM_CREDENTIAL_STORE",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
];
