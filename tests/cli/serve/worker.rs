//! Tests that the worker authenticates callers and grants them no authority to decide.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use ureq::http::Response;

use super::client::{McpTestClient, extract_report, get_tool_names};
use crate::decision::{DecisionFixture, get_request_id, get_request_ids};
use crate::support::{Daemon, Machine, NtfyTestServer, TestEnvironment, get_codes, send_http_request};

const KEY_VARIABLE: &str = "MAJORDOMUS_WORKER_KEY";

struct WorkerFixture {
    url: String,
    key: String,
    _process: Daemon,
}

impl WorkerFixture {
    fn start_server(machine: &Machine, options: &str) -> Self {
        let key = format!("{:032x}", fastrand::u128(..));
        let mut command =
            machine.with_env(KEY_VARIABLE, &key).build_cli_command(&format!("worker --listen 127.0.0.1:0 {options}"));
        let mut process = Daemon::spawn_command(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url: line.strip_prefix("Listening at ").unwrap().to_owned(), key, _process: process }
    }

    fn post_request(&self, headers: &[(&str, &str)], method: &str, params: Value) -> Response<String> {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        send_http_request(
            &self.url,
            &[&[("Accept", "application/json, text/event-stream")], headers].concat(),
            Some(&body),
        )
    }

    fn call_method(&self, method: &str, params: Value) -> Value {
        let response = self.post_request(&[("Authorization", &format!("Bearer {}", self.key))], method, params);
        serde_json::from_str(response.body()).unwrap_or_else(|_| panic!("{response:?}"))
    }

    #[track_caller]
    fn call_tool(&self, tool: &str, arguments: Value, is_error: bool) -> Value {
        extract_report(&self.call_method("tools/call", json!({"name": tool, "arguments": arguments})), is_error)
    }

    fn get_ping_status(&self, authorization: &str) -> u16 {
        self.post_request(&[("Authorization", authorization)], "ping", json!({})).status().as_u16()
    }
}

#[test]
fn closes_connection_after_header_read_timeout() {
    let test_env = TestEnvironment::new();
    let worker = WorkerFixture::start_server(&test_env.create_clone("laptop"), "");
    let address = worker.url.trim_start_matches("http://").trim_end_matches("/mcp");
    let connections =
        ["", "POST /mcp HTTP/1.1\r\n", "GET /healthz HTTP/1.1\r\nHost: here\r\n\r\n"].map(|request_text| {
            let mut connection = TcpStream::connect(address).unwrap();
            connection.write_all(request_text.as_bytes()).unwrap();
            connection.set_read_timeout(Some(Duration::from_secs(40))).unwrap();
            connection
        });
    for mut connection in connections {
        connection.read_to_end(&mut Vec::new()).expect("the worker closes it");
    }
}

#[test]
fn exposes_three_tools_and_no_request_text() {
    let fixture = DecisionFixture::new();
    let worker = WorkerFixture::start_server(&fixture.agent, "");
    assert_request_text_hidden(&fixture, |method, params| worker.call_method(method, params));
}

#[test]
#[ignore = "needs the MCP SDK"]
fn exposes_three_tools_and_no_request_text_to_official_client() {
    let fixture = DecisionFixture::new();
    let worker = WorkerFixture::start_server(&fixture.agent, "");
    let mut client = McpTestClient::connect_sdk_with(&fixture.approver, &[&worker.url, &worker.key]);
    assert_request_text_hidden(&fixture, |method, params| client.call_method(method, params));
}

fn assert_request_text_hidden(fixture: &DecisionFixture, mut request: impl FnMut(&str, Value) -> Value) {
    let untrusted_clone = fixture.test_env.create_clone("stranger");
    let untrusted_id = get_request_id(&untrusted_clone.run_json("decision ask PRIVATE --wait 0 --sync", 11));
    let choice_id =
        fixture.create_request("PRIVATE --title PRIVATE --option PRIVATE1 --option PRIVATE2 --expires 1h --sync");
    let (refinement_id, pending_id) = (fixture.create_request("PRIVATE --refine"), fixture.create_request("PRIVATE"));
    fixture.answer_request(&choice_id, "--choose PRIVATE1").assert_exit_code(0);
    let answer_id =
        fixture.answer_request(&refinement_id, "--text PRIVATE --format json").parse_json()["request"]["answer"]["id"]
            .take();

    let tools = request("tools/list", json!({}));
    assert_eq!(
        get_tool_names(tools["result"]["tools"].as_array().unwrap()),
        ["notify", "decision_get", "decision_list"]
    );
    for tool in ["decision_answer", "decision_ask", "decision_wait", "decision_withdraw", "continuity_show"] {
        assert_eq!(
            request("tools/call", json!({"name": tool, "arguments": {"id": pending_id}}))["error"]["code"],
            -32602
        );
    }
    let mut call_tool = |tool: &str, arguments: Value, is_error| {
        let response = request("tools/call", json!({"name": tool, "arguments": arguments}));
        for private_text in ["PRIVATE", "laptop", "\"ada", "SHA256:", fixture.test_env.root().to_str().unwrap()] {
            assert!(!response.to_string().contains(private_text), "{response:#}");
        }
        extract_report(&response, is_error)
    };
    assert_eq!(get_request_ids(&call_tool("decision_list", json!({}), false)), [&pending_id]);
    assert_eq!(
        get_request_ids(&call_tool("decision_list", json!({"all": true, "limit": 2}), false)),
        [&pending_id, &refinement_id]
    );
    let chosen_request = call_tool("decision_get", json!({"id": choice_id}), false)["request"].take();
    let keys: Vec<_> = chosen_request.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["id", "type", "state", "created_at", "expires_at", "answered_at"]);
    assert_eq!(chosen_request["state"], "chosen");
    for (id, code) in
        [(json!(untrusted_id), "origin_untrusted"), (answer_id, "not_a_request"), (json!("../x"), "usage")]
    {
        assert_eq!(get_codes(&call_tool("decision_get", json!({"id": id}), true)["diagnostics"]), [code]);
    }
    call_tool("decision_list", json!({"cwd": "/"}), true);
    fixture.agent.run_shell("mv .git ../gone");
    call_tool("decision_list", json!({}), true);
}

#[test]
fn fails_to_start_with_missing_or_short_key() {
    let test_env = TestEnvironment::new();
    let command = "worker --listen 127.0.0.1:0";
    test_env.get_server().run_cli(command).assert_exit_code(2).assert_output_contains(KEY_VARIABLE);
    let short_key = "k".repeat(31);
    test_env
        .get_server()
        .with_env(KEY_VARIABLE, format!(" {short_key}\n"))
        .run_cli(command)
        .assert_exit_code(2)
        .assert_output_contains("32 or more")
        .assert_output_excludes(&short_key);
    test_env.get_server().run_cli("worker -h").assert_exit_code(0).assert_output_contains("127.0.0.1:8787]");
}

#[test]
fn rejects_invalid_key_cross_origin_request_and_oversized_body() {
    let test_env = TestEnvironment::new();
    let worker = WorkerFixture::start_server(&test_env.get_server(), "");
    let (key, bearer) = (&worker.key, format!("Bearer {}", worker.key));
    for invalid_authorization in
        ["Bearer", key, &bearer[..bearer.len() - 1], &format!("{bearer}0"), &format!("Basic {key}")]
    {
        assert_eq!(worker.get_ping_status(invalid_authorization), 401, "{invalid_authorization}");
    }
    assert_eq!(worker.post_request(&[], "tools/list", json!({})).headers()["WWW-Authenticate"], "Bearer");
    assert_eq!(send_http_request(&format!("{}?key={key}", worker.url), &[], None).status(), 401);
    let cross_origin_headers = [("Authorization", bearer.as_str()), ("Origin", "https://page.example")];
    assert_eq!(worker.post_request(&cross_origin_headers, "ping", json!({})).status(), 403);
    let oversized_call = json!({"name": "notify", "arguments": {"message": "x".repeat(65_536)}});
    assert_eq!(worker.post_request(&cross_origin_headers[..1], "tools/call", oversized_call).status(), 413);

    assert_eq!(worker.get_ping_status(&format!("bearer {key}")), 200);
    assert_eq!(
        worker.post_request(&[cross_origin_headers[0], ("Host", "worker.example")], "ping", json!({})).status(),
        200
    );
    assert_eq!(send_http_request(&worker.url.replace("/mcp", "/healthz"), &[], None).into_body(), "ok\n");
}

#[test]
fn rate_limits_anonymous_and_authenticated_callers_separately() {
    let test_env = TestEnvironment::new();
    let worker = WorkerFixture::start_server(&test_env.get_server(), "--rate 3");
    assert_eq!([0; 5].map(|_| worker.get_ping_status("Bearer wrong")), [401, 401, 401, 429, 429]);
    assert_eq!([0; 5].map(|_| worker.get_ping_status(&format!("Bearer {}", worker.key))), [200, 200, 200, 429, 429]);
    assert!(worker.post_request(&[], "ping", json!({})).headers().contains_key("Retry-After"));
    assert_eq!(send_http_request(&worker.url.replace("/mcp", "/healthz"), &[], None).status(), 200);
}

#[test]
#[ignore = "needs the MCP SDK"]
fn official_client_gets_authentication_size_and_rate_limit_errors() {
    let test_env = TestEnvironment::new();
    let worker = WorkerFixture::start_server(&test_env.get_server(), "");
    let mut unauthorized_client =
        McpTestClient::connect_sdk_with(&test_env.get_server(), &[&worker.url, &"0".repeat(32)]);
    assert_eq!(unauthorized_client.call_method("tools/list", json!({}))["error"]["code"], 401);

    let mut client = McpTestClient::connect_sdk_with(&test_env.get_server(), &[&worker.url, &worker.key]);
    let oversized_call = client.start_tool_call("notify", json!({"message": "x".repeat(65_536)}));
    assert_eq!(client.wait_for_response(oversized_call)["error"]["code"], 413);
    let call_ids: Vec<_> = (0..400).map(|_| client.start_tool_call("decision_list", json!({}))).collect();
    let responses: Vec<_> = call_ids.into_iter().map(|id| client.wait_for_response(id)).collect();
    assert!(responses.iter().any(|response| response["error"]["code"] == 429));
    assert!(responses.iter().any(|response| response["result"].is_object()));
}

#[test]
fn serves_bare_repository_without_device_key() {
    let fixture = DecisionFixture::new();
    let (server, mirror) =
        (fixture.test_env.get_server(), fixture.test_env.create_clone_with_options("mirror", "--bare"));
    let workers = [WorkerFixture::start_server(&server, ""), WorkerFixture::start_server(&mirror, "--sync")];
    let id = fixture.create_request("Deploy? --sync");
    for state in ["pending", "allowed"] {
        for worker in &workers {
            assert_eq!(worker.call_tool("decision_get", json!({"id": id}), false)["request"]["state"], state);
        }
        fixture.answer_request(&id, "--allow --sync");
    }
    assert!(!server.home.join(".local").exists() && !mirror.home.join(".local").exists());
}

#[test]
fn sync_only_fetches_and_warns_on_fetch_failure() {
    let fixture = DecisionFixture::new();
    let local_id = get_request_id(&fixture.approver.run_json("decision ask Local? --wait 0", 11));
    fixture.approver.run_shell("git config majordomus.autoSync true");
    let (local_worker, fetching_worker) =
        (WorkerFixture::start_server(&fixture.approver, ""), WorkerFixture::start_server(&fixture.approver, "--sync"));
    let shared_id = fixture.create_request("Shared? --sync");
    let refs = fixture.test_env.get_server().run_shell("git for-each-ref");
    assert_eq!(get_request_ids(&local_worker.call_tool("decision_list", json!({}), false)), [&local_id]);
    assert_eq!(get_request_ids(&fetching_worker.call_tool("decision_list", json!({}), false)), [&shared_id, &local_id]);
    assert_eq!(fixture.test_env.get_server().run_shell("git for-each-ref"), refs);

    fixture.approver.run_shell("git remote set-url origin ../nowhere.git");
    let stale_report = fetching_worker.call_tool("decision_list", json!({}), false);
    assert_eq!(
        (get_request_ids(&stale_report).len(), get_codes(&stale_report["diagnostics"])),
        (2, vec!["possibly_stale"])
    );
}

#[test]
#[ignore = "needs ntfy"]
fn notifications_are_tagged_remote_without_actions_and_rate_limited() {
    let test_env = TestEnvironment::new();
    let (server, mut ntfy) = (test_env.get_server(), NtfyTestServer::start_new(&test_env));
    server.run_shell(&format!("git config majordomus.notifyUrl {}/topic", ntfy.get_url()));
    let worker = WorkerFixture::start_server(&server, "");
    assert_eq!(worker.call_tool("notify", json!({"message": "Built", "title": "CI"}), false)["sent"], true);
    worker.call_tool("notify", json!({"message": "Press", "actions": ["view, Open, x"]}), true);
    worker.call_tool("notify", json!({"message": format!("The key is {}", worker.key)}), true);
    let [message] = &ntfy.fetch_messages("topic")[..] else { panic!("not one message") };
    assert_eq!(
        (&message["title"], &message["tags"], message.get("actions")),
        (&json!("[remote] CI"), &json!(["remote"]), None)
    );

    ntfy.kill_server();
    let reports = [0; 30].map(|_| worker.call_tool("notify", json!({"message": "Again"}), true));
    assert_eq!(get_codes(&reports[0]["diagnostics"]), ["notify_failed"]);
    assert!(!reports[0].to_string().contains("127.0.0.1"));
    assert!(reports.iter().any(|report| get_codes(&report["diagnostics"]) == ["rate_limited"]));
}
