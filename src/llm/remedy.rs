//! What a refusal says to do differently.

use super::FailureKind;
use super::trouble::Trouble;
use crate::config::Quirk::{self, *};
use crate::protocol::Level::{self, Info, Warning};

/// Less room than this is not worth a reply.
const SMALLEST_REPLY: u64 = 512;
const SMALLEST_WINDOW: u64 = 1024;

const LIMIT_NAMES: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "max_new_tokens",
    "maxoutputtokens",
    "max tokens",
];
#[rustfmt::skip]
const NOT_TAKEN: &[&str] = &[
    "unsupported", "not support", "unknown", "unrecognized", "not permitted", "not allowed",
    "unexpected", "extra_forbidden", "only supported", "no endpoints", "不支持",
];
const NO_SUCH_FIELD: &[&str] = &["unsupported param", "unknown", "unrecognized", "not permitted"];
#[rustfmt::skip]
const TEXT_ONLY: &[&str] = &[
    "not support", "unknown variant", "only supported", "no endpoints", "not a multimodal",
    "not a vlm", "不支持",
];
const REPLAYED: &[&str] =
    &["reasoning_content", "reasoning_details", ".reasoning", "'reasoning'", "encrypted"];
const DEMANDED: &[&str] = &["missing", "must be passed", "required", "must be provided"];
const IMAGES: &[&str] = &["image", "multimodal", "multi-modal", "vision", "图片"];
const THINKING: &[&str] = &["reasoning", "think", "chat_template_kwargs"];
const ANYTHING: &[&str] = &[""];

pub struct Remedy {
    pub quirk: Quirk,
    /// The refusal has a word from each of these lists.
    signs: [&'static [&'static str]; 2],
    /// False where the fault may lie in this conversation rather than in the model.
    pub is_lasting: bool,
    pub level: Level,
    pub note: &'static str,
}

const fn remedy(
    quirk: Quirk,
    signs: [&'static [&'static str]; 2],
    level: Level,
    note: &'static str,
) -> Remedy {
    Remedy { quirk, signs, is_lasting: true, level, note }
}

const fn for_now(remedy: Remedy) -> Remedy {
    Remedy { is_lasting: false, ..remedy }
}

/// The first that fits the refusal and changes the request is tried.
#[rustfmt::skip]
const REMEDIES: &[Remedy] = &[
    remedy(MaxCompletionTokens, [&["max_completion_tokens"], NOT_TAKEN],
        Info, "takes max_completion_tokens in place of max_tokens"),
    remedy(NoMaxTokens, [LIMIT_NAMES, NO_SUCH_FIELD],
        Warning, "takes no output limit, so none is sent"),
    remedy(NoStreamOptions, [&["stream_options", "include_usage"], ANYTHING],
        Info, "takes no stream_options"),
    remedy(NoCacheMarks, [&["cache_control"], ANYTHING],
        Info, "takes no cache marks"),
    remedy(NoTemperature, [&["temperature"], &["unsupported", "not support", "only", "deprecated"]],
        Warning, "refuses the temperature setting, so it is left out"),
    remedy(ThoughtSignatures, [&["thought_signature", "thought signature"], ANYTHING],
        Info, "wants a thought signature on each call"),
    remedy(ReasoningRequired, [&["reasoning_content"], DEMANDED],
        Info, "wants reasoning_content on each reply"),
    remedy(ReasoningNeverEmpty, [&["reasoning_content"], DEMANDED],
        Info, "wants reasoning_content that is not empty"),
    remedy(NoReasoningWithTools, [&["reasoning_effort"], &["/responses", "function tools"]],
        Warning, "cannot reason beside tools here; to let it, set \"apiStyle\" to \"responses\""),
    remedy(NoReasoningSummary, [&["reasoning.summary", "reasoning summar"], ANYTHING],
        Info, "gives no summary of its reasoning"),
    remedy(AdaptiveThinking, [&["adaptive"], THINKING],
        Info, "takes adaptive thinking"),
    remedy(NoReasoningReplay, [REPLAYED, NOT_TAKEN],
        Info, "does not take its reasoning back"),
    for_now(remedy(NoReasoningReplay, [&["reasoning_content", "signature", "encrypted"], ANYTHING],
        Info, "refuses its earlier reasoning, so that is left out")),
    remedy(NoThinkingOff, [THINKING, ANYTHING],
        Warning, "refuses the switch that turns thinking off, so it is left out"),
    remedy(NoThinkingSwitch, [THINKING, NOT_TAKEN],
        Warning, "refuses the thinking setting, so it is left out"),
    for_now(remedy(NoThinkingSwitch, [THINKING, ANYTHING],
        Warning, "refuses the thinking setting here, so it is left out")),
    remedy(NoImages, [IMAGES, TEXT_ONLY],
        Warning, "takes no images, so they are left out"),
    remedy(ContentNeverNull, [&["content"], &["null", "<nil>", "none", "required"]],
        Info, "wants text beside each call"),
    for_now(remedy(NoImages, [IMAGES, ANYTHING],
        Warning, "refuses an image, so images are left out")),
    for_now(remedy(NoImages, [&["content"], &["string"]],
        Warning, "takes text alone, so images are left out")),
    remedy(OwnCallIds, [&["tool_call_id", "tool call id", "].id", "ids must be unique"], ANYTHING],
        Info, "refuses its own call ids"),
];

/// Some servers answer 500 to a request that they do not support.
fn blames_request(trouble: &Trouble) -> bool {
    match trouble.kind {
        FailureKind::Other => !trouble.words.is_empty(),
        FailureKind::Unavailable => {
            trouble.status == Some(500) && has_any(&trouble.gist(), NOT_TAKEN)
        }
        _ => false,
    }
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

pub fn suggested_by(trouble: &Trouble) -> impl Iterator<Item = &'static Remedy> + use<> {
    let gist = blames_request(trouble).then(|| trouble.gist());
    REMEDIES.iter().filter(move |remedy| {
        gist.as_ref().is_some_and(|gist| remedy.signs.iter().all(|words| has_any(gist, words)))
    })
}

pub fn note_on(quirk: Quirk) -> Option<&'static str> {
    REMEDIES.iter().find(|remedy| remedy.quirk == quirk).map(|remedy| remedy.note)
}

/// The output limit to try next, if `sent` was refused as too high.
pub fn lower_limit(trouble: &Trouble, sent: u64) -> Option<u64> {
    let gist = trouble.gist();
    if !blames_request(trouble) || !has_any(&gist, LIMIT_NAMES) {
        return None;
    }
    let allowed = numbers(&gist).filter(|number| (SMALLEST_REPLY..sent).contains(number)).max();
    let allowed = allowed.map(|limit| limit - u64::from(gist.contains("(exclusive)")));
    allowed.or(Some(sent / 2).filter(|half| *half >= 2 * SMALLEST_REPLY))
}

/// The window that an overflow error names.
pub fn window(trouble: &Trouble) -> Option<u64> {
    #[rustfmt::skip]
    const LEADS: &[&str] = &[
        "maximum context length", "max_model_len", "max_seq_len", "should be [1,",
        "maximum input length", "token limit", "number of tokens allowed", "available context size",
        "n_ctx", "context length of only", "tokens >", "maximum prompt length is",
        "model's context length", "allowed input length", "too large for model with", "must be <=",
    ];
    let gist = trouble.gist();
    let after_sum = || numbers(gist.split_once("context limit:")?.1).nth(2);
    number_after(&gist, LEADS).or_else(after_sum).filter(|window| *window >= SMALLEST_WINDOW)
}

/// Some endpoints count the output limit against the window. If the input alone would fit, this is
/// the limit that fits beside it.
pub fn room_for_reply(trouble: &Trouble, sent: u64, likely_input: u64) -> Option<u64> {
    let (gist, window) = (trouble.gist(), window(trouble)?);
    let mentions = numbers(&gist).filter(|number| *number == sent).count();
    if mentions <= usize::from(window == sent) && !gist.contains("(requested") {
        return None;
    }
    let total =
        number_after(&gist, &["total of at least", "requested"]).filter(|total| *total > sent);
    let stated = number_after(&gist, &["request has", "context limit:", "given:"]);
    let input = match stated.or(total.map(|total| total - sent)) {
        // This server stopped counting as soon as it knew that there was too much.
        Some(input) if gist.contains("at least") => input.max(likely_input * 5 / 4),
        Some(input) => input,
        None => likely_input * 5 / 4,
    };
    window.checked_sub(input).filter(|room| (SMALLEST_REPLY..sent).contains(room))
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter_map(|word| word.parse().ok())
}

fn number_after(text: &str, leads: &[&str]) -> Option<u64> {
    const REACH: usize = 8;
    leads.iter().flat_map(|lead| text.split(lead).skip(1)).find_map(|rest| {
        let start = rest.find(|c: char| c.is_ascii_digit()).filter(|start| *start <= REACH)?;
        numbers(&rest[start..]).next()
    })
}
