//! The ways in which nearly compatible endpoints bend Chat Completions.

use serde_json::{Value, json};

use super::fixture::*;
use crate::support::*;

const A: &str = r#"{"file_path":"a"}"#;
const B: &str = r#"{"file_path":"b"}"#;
const HALF: &str = r#"{"file_path":"new","content":"the first ha"#;
const QWEN: &str = "<function=read_file>\n<parameter=file_path>\na\n</parameter>\n</function>";

/// Null leaves a field out.
fn piece(
    index: impl Into<Value>,
    id: impl Into<Value>,
    name: impl Into<Value>,
    arguments: impl Into<Value>,
) -> Value {
    let present = |mut object: Value| {
        object.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        object
    };
    let function = present(json!({"name": name.into(), "arguments": arguments.into()}));
    present(json!({"index": index.into(), "id": id.into(), "function": function}))
}

fn pieces<const N: usize>(pieces: [Value; N], finish: &str) -> Reply {
    Reply::deltas(pieces.map(|piece| json!({"tool_calls": [piece]})).into(), finish)
}

fn calls<const N: usize>(name: &str, all: [Value; N]) -> Case {
    calling(name, pieces(all, "tool_calls"))
}

fn before_call(mut deltas: Vec<Value>) -> Reply {
    deltas.push(json!({"tool_calls": [piece(0, "x", "read_file", A)]}));
    Reply::deltas(deltas, "tool_calls")
}

fn letter_by_letter(text: &str) -> Reply {
    Reply::deltas(text.chars().map(|c| json!({"content": c})).collect(), "stop")
}

fn never_runs(case: Case, why: &'static str) -> Case {
    case.sends("/messages/2/tool_calls/0/function/arguments", json!("{}")).check(move |seen| {
        assert_has(&seen.last().contents("tool")[0], why);
        assert!(!seen.world.path("new").exists());
    })
}

fn tool_calls() -> Vec<Case> {
    let same_id = || pieces([piece(0, "functions.read_file:0", "read_file", A)], "tool_calls");
    let interleaved = json!({"tool_calls": [piece(1, (), (), &B[5..]), piece(0, (), (), &A[5..])]});
    let opened = json!({"tool_calls": [piece(0, "x", "read_file", &A[..5]), piece(1, "y", "read_file", &B[..5])]});
    vec![
        calls(
            "no index",
            [
                piece((), "x", "read_file", &A[..5]),
                piece((), (), (), &A[5..]),
                piece((), "y", "read_file", B),
            ],
        )
        .reads(&["a", "b"]),
        calls("every index is 0", [piece(0, "x", "read_file", A), piece(0, "y", "read_file", B)])
            .reads(&["a", "b"]),
        calls(
            "the id is blank later, or changes",
            [piece(0, "x", "read_file", ""), piece(0, "", (), &A[..5]), piece(0, "z", (), &A[5..])],
        )
        .reads(&["a"])
        .sends("/messages/3/tool_call_id", json!("x")),
        calls("no id at all", [piece((), "", "read_file", A), piece((), "", "read_file", B)])
            .reads(&["a", "b"])
            .check(|seen| {
                let id = seen.sent("/messages/3/tool_call_id");
                assert_eq!(id.as_str().unwrap().len(), 9);
                assert_eq!(id, seen.sent("/messages/2/tool_calls/0/id"));
                assert_ne!(id, seen.sent("/messages/4/tool_call_id"));
            }),
        case("an id recurs across replies", [same_id(), same_id(), Reply::text("done")])
            .sends("/messages/3/tool_call_id", json!("functions.read_file:0"))
            .sends("/messages/5/tool_call_id", json!("functions.read_file:0")),
        calls(
            "one id for two calls",
            [piece(0, "x", "read_file", A), piece(1, "x", "read_file", B)],
        )
        .reads(&["a", "b"])
        .check(|seen| assert_ne!(seen.sent("/messages/4/tool_call_id"), "x")),
        calls(
            "the name is repeated",
            [piece(0, "x", "read_file", &A[..5]), piece(0, "x", "read_file", &A[5..])],
        )
        .reads(&["a"]),
        calls("the name is split", [piece(0, "x", "read_", ()), piece(0, (), "file", A)])
            .reads(&["a"]),
        calls("the name comes late", [piece(0, "x", "", A), piece(0, (), "read_file", ())])
            .reads(&["a"]),
        calls("arguments as an object", [piece(0, "x", "read_file", json!({"file_path": "a"}))])
            .reads(&["a"])
            .sends("/messages/2/tool_calls/0/function/arguments", json!(A)),
        calls("no arguments", [piece(0, "x", "list_files", ())])
            .sends("/messages/2/tool_calls/0/function/arguments", json!("{}"))
            .check(|seen| assert_has(&seen.last().contents("tool")[0], "a\nb")),
        calling("interleaved calls", Reply::deltas(vec![opened, interleaved], "tool_calls"))
            .reads(&["a", "b"]),
        calling("calls that end in stop", pieces([piece(0, "x", "read_file", A)], "stop"))
            .reads(&["a"]),
        calls("arguments encoded twice", [piece(0, "x", "read_file", json!(A).to_string())])
            .reads(&["a"])
            .sends("/messages/2/tool_calls/0/function/arguments", json!(A)),
        calls("a name that could not be sent back", [piece(0, "x", "1 read.file", A)])
            .sends("/messages/2/tool_calls/0/function/name", json!("tool1_read_file")),
        never_runs(
            calls("cut off, called tool_calls", [piece(0, "x", "write_file", HALF)]),
            "cut off",
        ),
        never_runs(
            calling("cut off, called stop", pieces([piece(0, "x", "write_file", HALF)], "stop")),
            "cut off",
        ),
        never_runs(
            calling("cut off at the limit", pieces([piece(0, "x", "write_file", HALF)], "length")),
            "output limit",
        ),
        never_runs(
            calling(
                "cut off before any argument",
                pieces([piece(0, "x", "list_files", "")], "length"),
            ),
            "output limit",
        ),
        never_runs(
            calls("two calls joined", [piece(0, "x", "read_file", A), piece(0, (), (), B)]),
            "one whole JSON object",
        ),
    ]
}

fn leaked_calls() -> Vec<Case> {
    let dsml = "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"read_file\">\n\
        <｜DSML｜parameter name=\"file_path\" string=\"true\">a</｜DSML｜parameter>\n\
        <｜DSML｜parameter name=\"limit\" string=\"false\">5</｜DSML｜parameter>\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>";
    let hermes =
        format!("<tool_call>\n{{\"name\": \"read_file\", \"arguments\": {A}}}\n</tool_call>");
    let minimax = "<minimax:tool_call><invoke name=\"read_file\"><parameter name=\"file_path\">a</parameter></invoke></minimax:tool_call>";
    let real = [
        format!("{QWEN}\n</tool_call>"),
        format!("<tool_call>{QWEN}</tool_call>"),
        dsml.into(),
        hermes,
        minimax.into(),
    ];
    let real = real.into_iter().map(|markup| {
        calling(&markup, letter_by_letter(&format!("Looking in examples/.\n{markup}")))
            .reads(&["a"])
            .sends("/messages/2/content", json!("Looking in examples/."))
            .check(|seen| assert_lacks(&seen.streamed("llm_output"), "<"))
    });
    let quoted = [
        format!("Write:\n```xml\n{QWEN}\n```"),
        format!("Write:\n````\n```\n{QWEN}"),
        format!("Write `{QWEN}`"),
        format!("It would be {QWEN}"),
        format!("> {QWEN}"),
        format!("Code:\n\n    {QWEN}"),
        format!("{QWEN}\nis how such a call looks."),
        format!("For example:\n{QWEN}"),
        format!("Here is an example.\n{QWEN}"),
        format!("Here is an example file read:\n{QWEN}"),
        format!("例如：\n{QWEN}"),
        QWEN.replace("read_file", "no_such_tool"),
        QWEN.replace("</function>", ""),
        "1 <f and 2 <".into(),
    ];
    let quoted = quoted.into_iter().map(|text| {
        case(&text, [letter_by_letter(&text)])
            .reads(&[])
            .check(move |seen| assert_eq!(seen.streamed("llm_output"), text))
    });
    let echoed = case("markup that the user gave", [Reply::text(QWEN)]).with(&[QWEN]).reads(&[]);
    let beside = calling(
        "markup beside a real call",
        before_call(vec![json!({"content": QWEN.replace("\na\n", "b")})]),
    )
    .reads(&["a"]);
    let after_a_name =
        ["I will fix the syntax error.", "Now the example file:", "Let me fix the syntax."].map(
            |words| calling(words, letter_by_letter(&format!("{words}\n{QWEN}"))).reads(&["a"]),
        );
    real.chain(quoted).chain([echoed, beside]).chain(after_a_name).collect()
}

fn reasoning() -> Vec<Case> {
    let signature = json!({"google": {"thought_signature": "abc"}});
    let detail = |field: &str, text: &str| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, field: text}]});
    let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "xyz"});
    let parts = json!({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, {"type": "text", "text": "Yes."}]});
    vec![
        calling("reasoning_content", before_call(vec![json!({"reasoning_content": "Hm."})]))
            .reasons("Hm.").answers("done").sends("/messages/2/reasoning_content", json!("Hm.")).sends("/messages/2/content", json!(null)),
        calling("reasoning", before_call(vec![json!({"reasoning": "Hm."})]))
            .reasons("Hm.").sends("/messages/2/reasoning", json!("Hm.")).sends("/messages/2/reasoning_content", json!(null)),
        calling("both names", before_call(vec![json!({"reasoning": "Hm.", "reasoning_content": "Hm."})])).reasons("Hm."),
        calling("reasoning is demanded where there was none", read("a")).at("http://api.deepseek.com").sends("/messages/2/reasoning_content", json!("")),
        calling("a signature in a delta of its own", pieces([piece((), "x", "read_file", A), json!({"extra_content": signature})], "stop"))
            .reads(&["a"]).sends("/messages/2/tool_calls/0/extra_content", signature.clone()),
        calling("a signature before its call", before_call(vec![json!({"extra_content": signature})]))
            .sends("/messages/2/tool_calls/0/extra_content", signature),
        calling("no signature", read("a")).at("http://generativelanguage.googleapis.com")
            .sends("/messages/2/tool_calls/0/extra_content/google/thought_signature", json!("skip_thought_signature_validator")),
        calling("reasoning_details", before_call(vec![detail("text", "H"), detail("text", "m."), detail("signature", "sig"), json!({"reasoning_details": [sealed]})]))
            .reasons("Hm.").sends("/messages/2/reasoning_details", json!([{"type": "reasoning.text", "index": 0, "text": "Hm.", "signature": "sig"}, sealed])),
        case("split think tags", [letter_by_letter("\n<think>a < b</think>\n\nUse <think> tags.")]).reasons("a < b").answers("Use <think> tags."),
        calling("think tags go back", before_call(vec![json!({"content": "<think>Hm.</think>Looking."})]))
            .sends("/messages/2/content", json!("<think>Hm.</think>\n\nLooking.")),
        case("only the closing tag", [Reply::text("Hm.\n</think>\n\nYes.")]).answers("Yes."),
        case("content in parts", [Reply::deltas(vec![parts], "stop")]).reasons("Hm.").answers("Yes."),
    ]
}

fn framing() -> Vec<Case> {
    let hi = || frames([said("Hi"), stopped("stop")]);
    let retried = |name, first: Reply| {
        case(name, [first, Reply::text("whole")]).answers("whole").tries(2).says("retry 1")
    };
    let whole_calls = [piece((), "x", "read_file", A), piece((), "x", "read_file", B)];
    let whole = json!({"choices": [{"message": {"content": null, "tool_calls": whole_calls}, "finish_reason": "tool_calls"}]});
    let mut mislabelled = raw(hi());
    mislabelled.headers = Reply::json(200, json!({})).headers;
    let held_open = |body: String| {
        Reply::stream(
            [body.into_bytes()].into_iter().chain(Reply::stalling_after("").parts.skip(1)),
        )
    };
    let half_call = delta(json!({"tool_calls": [piece(0, "x", "write_file", HALF)]}));
    vec![
        case("comments and pings", [raw(format!(": PROCESSING\n\ndata: ping\n\n{}", hi()))])
            .answers("Hi"),
        case("no blank lines", [raw((hi() + DONE).replace("\n\n", "\n"))]).answers("Hi"),
        retried(
            "an error in the stream",
            raw(frames([said("ha"), json!({"error": {"code": 502, "message": "upstream"}})])),
        )
        .says("upstream"),
        retried("an error line", raw("error: {\"code\":500,\"message\":\"slot lost\"}\n\n"))
            .says("slot lost"),
        retried("a malformed event", raw(format!("data: {{\"choices\":[{{\n\n{}", hi()))),
        case(
            "more within the same envelope",
            [raw(frames([
                said("H"),
                delta(json!({"content": "i", "reasoning": "Hm."})),
                said("\"!"),
            ]) + DONE)],
        )
        .answers("Hi\"!")
        .reasons("Hm."),
        case("no DONE", [raw(hi())]).answers("Hi"),
        case("no finish reason", [raw(frames([said("Hi")]) + DONE)]).answers("Hi"),
        retried("neither", raw(frames([said("ha")]))).says("cut short"),
        retried("DONE after half a call", raw(frames([half_call]) + DONE)),
        case("always cut", [raw(frames([said("ha")])), raw(frames([said("ha")]))])
            .set(json!({"maxRetries": 1}))
            .fails("cut short")
            .tries(2),
        case(
            "a blank finish reason",
            [raw(frames([said("H"), stopped(""), said("i"), stopped("eos")]))],
        )
        .answers("Hi"),
        retried("a blank finish reason and no more", raw(frames([said("ha"), stopped("")]))),
        retried(
            "a finish reason that is an error",
            raw(frames([said("ha"), stopped("network_error")])),
        ),
        case("a filtered reply", [raw(frames([said("ha"), stopped("content_filter")]))])
            .fails("content filter")
            .tries(1),
        calling(
            "JSON in place of a stream",
            Reply::stream([b"\n\n".into(), format!("{whole:#}").into()]),
        )
        .reads(&["a", "b"]),
        case("a stream labelled JSON", [mislabelled]).answers("Hi"),
        case("a web page", [raw("<html><title>New API</title></html>")])
            .fails("web page: New API")
            .says("/v1")
            .tries(1),
        case(
            "no choices, no delta",
            [raw(frames([
                json!({"choices": []}),
                json!({"choices": [{"content_filter_results": {}}]}),
            ]) + &hi())],
        )
        .answers("Hi"),
        retried("an empty reply", raw(frames([stopped("stop")]) + DONE)),
        retried(
            "reasoning alone",
            Reply::deltas(vec![json!({"reasoning_content": "Hm."})], "stop"),
        ),
        case("always empty", [raw(""), raw(DONE), raw(DONE)]).fails("empty reply").tries(3),
        case("open after DONE", [held_open(frames([said("Hi")]) + DONE)]).answers("Hi"),
        case("open after the finish", [held_open(hi())]).answers("Hi"),
    ]
}

fn usage() -> Vec<Case> {
    let counted = |name, events: Vec<Value>, cached: u64| {
        case(name, [raw(frames([said("Hi"), stopped("stop")]) + &frames(events) + DONE)]).check(
            move |seen| {
                let usage = seen.usage();
                assert_eq!(
                    [&usage["input_tokens"], &usage["output_tokens"], &usage["cache_tokens"]],
                    [90, 7, cached]
                );
            },
        )
    };
    let usage = |name: &str, value: Value| json!({"prompt_tokens": 90, "completion_tokens": 7, name: value});
    vec![
        counted(
            "the last usage wins",
            vec![json!({"usage": {"prompt_tokens": 1}}), json!({"usage": usage("x", json!(null))})],
            0,
        )
        .sends("/stream_options/include_usage", json!(true)),
        counted(
            "usage in the choice",
            vec![json!({"choices": [{"usage": usage("cached_tokens", json!(60))}]})],
            60,
        ),
        counted(
            "cache hits",
            vec![json!({"usage": usage("prompt_cache_hit_tokens", json!(60))})],
            60,
        ),
        counted(
            "cache details",
            vec![json!({"usage": usage("prompt_tokens_details", json!({"cached_tokens": 60}))})],
            60,
        ),
    ]
}

fn requests() -> Vec<Case> {
    let hi = |name| case(name, [Reply::text("Hi")]);
    let switch =
        |base, level, pointer, value| hi(base).at(base).with(&[level]).sends(pointer, value);
    let mark = json!({"type": "ephemeral"});
    vec![
        hi("a plain body").check(|seen| {
            let fields: Vec<_> = seen.last().body.as_object().unwrap().keys().collect();
            assert_eq!(
                fields,
                ["model", "max_tokens", "stream", "stream_options", "tools", "messages"]
            );
            assert_eq!(seen.last().contents("system").len(), 1);
        }),
        hi("OpenAI's name for the limit")
            .at("http://api.openai.com/v1/chat/completions")
            .sends("/max_completion_tokens", json!(8192))
            .sends("/max_tokens", json!(null)),
        calling("cache marks", read("a"))
            .at("http://openrouter.ai")
            .with(&["-m", "anthropic/claude"])
            .sends("/messages/0/content/0/cache_control", mark.clone())
            .sends("/messages/1/content", json!("go"))
            .sends("/messages/3/content/0/cache_control", mark),
        hi("no marks for other models")
            .at("http://openrouter.ai")
            .sends("/messages/1/content", json!("go")),
        switch("http://example.test/v1", "--thinking", "/reasoning_effort", json!("medium")),
        switch("http://openrouter.ai", "--thinking=high", "/reasoning/effort", json!("high")),
        switch("http://dashscope.aliyuncs.com", "--thinking=off", "/enable_thinking", json!(false)),
        switch("http://api.siliconflow.cn", "--thinking=low", "/thinking_budget", json!(1024)),
        switch("http://open.bigmodel.cn", "--thinking", "/thinking/type", json!("enabled")),
        hi("vLLM's switch")
            .with(&["--provider", "VLLM", "--thinking=off"])
            .sends("/chat_template_kwargs/enable_thinking", json!(false)),
    ]
}

#[test]
fn every_known_deviation_gives_the_right_result() {
    for family in [tool_calls, leaked_calls, reasoning, framing, usage, requests] {
        run_all(family());
    }
}

#[test]
fn a_call_that_is_taken_for_an_example_gets_a_warning() {
    let provider = Provider::replying([Reply::text(&format!("修改如下：\n{QWEN}"))]);
    assert_has(&World::new().run(&provider, &["run", "go"]).stderr, "it was not run");
}

#[test]
fn an_endless_reply_is_ended() {
    let endless = std::iter::repeat(chunk(json!({"content": "a".repeat(1 << 20)}), None));
    let provider = Provider::replying([Reply::stream(endless)]);
    let run = World::new().run(&provider, &["run", "go"]).expect_code(1);
    assert_has(&run.stderr, "passed the limit of 8 MiB");
}
