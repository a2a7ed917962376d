//! Failures: which are retried, and what each says.

use std::time::Duration;

use agent::llm::FailureKind;
use serde_json::{Value, json};

use super::fixture::*;
use super::transcript::{client, complete, user};
use crate::support::*;

fn at_once(reply: Reply) -> Reply {
    with_header(reply, "Retry-After", "0")
}

fn coded(status: u16, code: &str, message: &str) -> Reply {
    Reply::json(status, json!({"error": {"code": code, "message": message}}))
}

fn huawei(status: u16, code: &str) -> Reply {
    Reply::json(
        status,
        json!({"error_code": format!("ModelArts.{code}"), "error_msg": "their words"}),
    )
}

fn minimax(code: u32) -> Reply {
    Reply::json(
        200,
        json!({"choices": null, "base_resp": {"status_code": code, "status_msg": "their words"}}),
    )
}

#[test]
fn what_cannot_pass_is_not_retried_and_keeps_the_providers_words() {
    let final_ = |name, reply, fix| case(name, [reply]).fails("their words").says(fix).tries(1);
    let inner = json!({"error": {"message": "their words"}}).to_string();
    let endless =
        Reply { status: 400, ..Reply::stream(std::iter::repeat(b"their words ".repeat(999))) };
    run_all([
        final_(
            "a bad key",
            refusal(401, &format!("their words on {KEY}")),
            "the key from OPENJIUWEN_API_KEY",
        ),
        final_(
            "a bad key as 400",
            Reply::json(400, json!([{"error": {"message": "API key not valid, their words"}}])),
            "Check that the key",
        ),
        final_("402", refusal(402, "their words"), "no credit"),
        final_("OpenAI's quota", coded(429, "insufficient_quota", "their words"), "no credit"),
        final_(
            "Kimi's quota",
            Reply::json(
                429,
                json!({"error": {"type": "exceeded_current_quota_error", "message": "their words"}}),
            ),
            "no credit",
        ),
        final_("GLM's quota", coded(429, "1113", "their words"), "/api/coding/paas/v4"),
        final_("MiniMax's quota", minimax(1008), "no credit"),
        final_("DashScope's arrears", coded(400, "Arrearage", "their words"), "no credit"),
        final_("Huawei's quota", huawei(401, "81005"), "no credit"),
        final_("Huawei's filter", huawei(403, "81011"), "content filter"),
        final_(
            "SiliconFlow's body",
            Reply::json(400, json!({"code": 20012, "message": "Model their words"})),
            "agent models",
        ),
        final_(
            "a router's body",
            Reply::json(
                400,
                json!({"error": {"message": "Provider error", "metadata": {"raw": inner}}}),
            ),
            "agent doctor",
        ),
        final_(
            "an error under 200",
            Reply::json(200, json!({"code": 401, "msg": "their words"})),
            "Check that the key",
        ),
        final_("plain text", Reply { status: 404, ..raw("their words") }, "base URL"),
        final_("an endless body", endless, "agent doctor")
            .check(|seen| assert!(seen.run.stderr.len() < 1000)),
    ]);
}

#[test]
fn what_may_pass_is_retried_in_sight() {
    let passing =
        |name, reply| case(name, [reply, Reply::text("Hi")]).answers("Hi").says("retry 1");
    let waits = |case: Case, ms: u64| {
        case.check(move |seen| assert_eq!(seen.payloads("retry")[0]["wait_ms"], ms))
    };
    let gemini = json!([{"error": {"code": 429, "message": "You exceeded your current quota", "details": [{"retryDelay": "0.03s"}]}}]);
    let in_stream = raw(frames([
        json!({"error_code": "InferHub.ModelArts.81101.429", "error_msg": "slow down"}),
    ]));
    run_all([
        waits(passing("seconds", with_header(refusal(429, "busy"), "Retry-After", "1")), 1000),
        waits(
            passing(
                "milliseconds",
                with_header(at_once(refusal(429, "busy")), "retry-after-ms", "20"),
            ),
            20,
        ),
        waits(passing("a delay in the body", Reply::json(429, gemini)), 30),
        passing(
            "a date",
            with_header(refusal(503, "busy"), "Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT"),
        ),
        passing("nonsense", with_header(refusal(529, "busy"), "Retry-After", "-1e999")),
        passing("DashScope's quota", at_once(coded(429, "insufficient_quota", "per minute")))
            .at("http://dashscope.aliyuncs.com"),
        passing(
            "a rate limit that speaks of tokens",
            at_once(refusal(429, "rate limit: prompt is too long for this minute")),
        ),
        passing("Huawei's throttle in a stream", in_stream),
        passing("MiniMax's throttle", minimax(1002)),
        case("for ever", (0..9).map(|_| at_once(refusal(500, "down")))).fails("500: down").tries(6),
    ]);
}

#[test]
fn a_wait_of_a_day_is_capped_and_can_be_interrupted() {
    let provider = Provider::replying([with_header(refusal(429, "busy"), "Retry-After", "86400")]);
    let world = World::new();
    let running = Running::of(world.agent(&provider).args(["run", "-f", "stream-json", "go"]));
    wait_until("the wait is shown", || running.stdout_so_far().contains("\"wait_ms\":60000"));
    running.signal("INT");
    running.finish().expect_code(130);
}

#[test]
fn the_timeout_is_on_silence_and_not_on_the_whole() {
    let heartbeat = (0..70).map(|_| {
        std::thread::sleep(Duration::from_millis(50));
        b": keep-alive\n\n".to_vec()
    });
    run_all([
        case("slow", [Reply::stream(heartbeat.chain(Reply::text("Hi").parts))])
            .with(&["--timeout", "3"])
            .answers("Hi"),
        case("silent", [Reply::stalling_after("ha"), Reply::stalling_after("ha")])
            .with(&["--timeout", "0.5"])
            .fails("sent nothing for 0.5 s")
            .says("--timeout"),
    ]);
}

#[test]
fn each_wording_of_overflow_is_known_and_teaches_the_window() {
    let message = |text: &str| json!({"error": {"message": text}});
    let cases: [(Value, Option<u64>); 20] = [
        (
            json!({"error": {"code": "context_length_exceeded", "message": "Your input is too big"}}),
            None,
        ),
        (
            message(
                "This model's maximum context length is 65536 tokens. However, you requested 80000 tokens (71808 in the messages, 8192 in the completion)",
            ),
            Some(65536),
        ),
        (
            message(
                "The input (40000 tokens) is longer than the model's context length (16384 tokens).",
            ),
            Some(16384),
        ),
        (
            message(
                "Requested token count exceeds the model's maximum context length of 16384 tokens.",
            ),
            Some(16384),
        ),
        (
            message("Input length (40000) exceeds model's maximum context length (16384)."),
            Some(16384),
        ),
        (
            message(
                "Prompt contains 40000 tokens, too large for model with 16384 maximum context length",
            ),
            Some(16384),
        ),
        (
            message("Input length 40000 exceeds the maximum allowed input length of 16384 tokens."),
            Some(16384),
        ),
        (
            message(
                "`inputs` tokens + `max_new_tokens` must be <= 16384. Given: 40000 `inputs` tokens and 8192 `max_new_tokens`",
            ),
            Some(16384),
        ),
        (
            message(
                "InternalError.Algo.InvalidParameter: Range of input length should be [1, 129024]",
            ),
            Some(129_024),
        ),
        (
            json!({"code": 20015, "message": "length of prompt_tokens (40000) must be less than max_seq_len (32768)."}),
            Some(32768),
        ),
        (
            json!({"error_code": "ModelArts.81001", "error_msg": "prompt length 197218 must less than the maximum input length 196608"}),
            Some(196_608),
        ),
        (message("Your request exceeded model token limit: 262144"), Some(262_144)),
        (json!({"error": {"code": "1261", "message": "Prompt 超长"}}), None),
        (message("invalid params, context window exceeds limit (2013)"), None),
        (
            json!([message(
                "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."
            )]),
            Some(1_048_576),
        ),
        (
            message(
                "request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it",
            ),
            Some(8192),
        ),
        (
            json!({"error": "The number of tokens to keep is greater than the context length (n_keep: 5000 >= n_ctx: 4096)"}),
            Some(4096),
        ),
        (json!({"error": "Context size has been exceeded."}), None),
        (message("prompt is too long: 210000 tokens > 200000 maximum"), Some(200_000)),
        (message("no user query found in messages"), None),
    ];
    for (body, window) in cases {
        let (world, provider) =
            (World::new(), Provider::replying([Reply::json(400, body.clone())]));
        let client = client(&world, &provider, &[]);
        let failure = complete(&client, &[user("go")]).err().unwrap();
        assert_eq!(
            (failure.kind, client.context_window()),
            (FailureKind::Overflow, window),
            "{body}"
        );
        assert_eq!(provider.requests().len(), 1);
    }
}
