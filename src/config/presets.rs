//! The providers that are known by name or by host, and how each differs from the plain protocol.

use serde::{Deserialize, Serialize};
use url::Url;

use ApiStyle::{Chat, Messages, Responses};
use Quirk::*;
use ThinkingSwitch::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ApiStyle {
    Chat,
    Responses,
    #[serde(alias = "anthropic")]
    Messages,
}

impl ApiStyle {
    pub const ALL: [Self; 3] = [Chat, Responses, Messages];

    /// Where requests go, below the base URL.
    pub fn route(self) -> &'static str {
        match self {
            Chat => "chat/completions",
            Responses => "responses",
            Messages => "messages",
        }
    }
}

/// The Chat Completions field that turns reasoning on and off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThinkingSwitch {
    ReasoningEffort,
    ReasoningObject,
    EnableThinking,
    ThinkingType,
    TemplateArgument,
}

/// One way in which an endpoint differs. Presets list some, the rest are learnt from refusals, and
/// the `quirks` setting overrules both. These names are stored, so they never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Quirk {
    MaxCompletionTokens,
    NoMaxTokens,
    NoStreamOptions,
    NoTemperature,
    NoThinkingSwitch,
    NoThinkingOff,
    NoReasoningWithTools,
    NoReasoningSummary,
    AdaptiveThinking,
    ReasoningRequired,
    ReasoningNeverEmpty,
    NoReasoningReplay,
    ThoughtSignatures,
    ContentNeverNull,
    OwnCallIds,
    NoImages,
    CacheMarks,
    NoCacheMarks,
    QuotaIsThrottle,
    ApiKeyHeader,
}

#[derive(Debug)]
pub struct Preset {
    pub name: &'static str,
    aliases: &'static [&'static str],
    /// Empty where each customer has an address of their own.
    pub base: &'static str,
    /// Domains that it serves from, each with its subdomains.
    hosts: &'static [&'static str],
    pub key_variable: &'static str,
    /// A model to start with. Empty where there is no telling what is served.
    pub model: &'static str,
    pub is_local: bool,
    pub style: ApiStyle,
    pub switch: ThinkingSwitch,
    pub quirks: &'static [Quirk],
}

/// An endpoint of which nothing is known.
pub const GENERIC: Preset = Preset {
    name: "generic",
    aliases: &[],
    base: "",
    hosts: &[],
    key_variable: "",
    model: "",
    is_local: false,
    style: Chat,
    switch: ReasoningEffort,
    quirks: &[],
};

/// The default provider, and also what people write for any compatible service.
pub const OPENAI: &Preset = &PRESETS[0];

pub const PRESETS: &[Preset] = &[
    Preset {
        name: "OpenAI",
        base: "https://api.openai.com/v1",
        hosts: &["api.openai.com"],
        key_variable: "OPENAI_API_KEY",
        model: "gpt-4o",
        style: Responses,
        quirks: &[MaxCompletionTokens],
        ..GENERIC
    },
    Preset {
        name: "OpenRouter",
        base: "https://openrouter.ai/api/v1",
        hosts: &["openrouter.ai"],
        key_variable: "OPENROUTER_API_KEY",
        model: "openrouter/auto",
        switch: ReasoningObject,
        quirks: &[CacheMarks],
        ..GENERIC
    },
    Preset {
        name: "DashScope",
        aliases: &["Qwen", "Bailian"],
        base: "https://dashscope.aliyuncs.com/compatible-mode/v1",
        hosts: &[
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
        ],
        key_variable: "DASHSCOPE_API_KEY",
        model: "qwen-plus",
        switch: EnableThinking,
        quirks: &[CacheMarks, QuotaIsThrottle],
        ..GENERIC
    },
    Preset {
        name: "SiliconFlow",
        base: "https://api.siliconflow.cn/v1",
        hosts: &["api.siliconflow.cn", "api.siliconflow.com"],
        key_variable: "SILICONFLOW_API_KEY",
        model: "deepseek-ai/DeepSeek-V3.2",
        switch: EnableThinking,
        ..GENERIC
    },
    Preset {
        name: "ModelArts",
        aliases: &["Huawei"],
        base: "https://api.modelarts-maas.com/v2",
        hosts: &["modelarts-maas.com"],
        key_variable: "MODELARTS_API_KEY",
        model: "glm-5.2",
        switch: ThinkingType,
        ..GENERIC
    },
    Preset {
        name: "DeepSeek",
        base: "https://api.deepseek.com",
        hosts: &["api.deepseek.com"],
        key_variable: "DEEPSEEK_API_KEY",
        model: "deepseek-flash",
        switch: ThinkingType,
        quirks: &[ReasoningRequired],
        ..GENERIC
    },
    Preset {
        name: "Moonshot",
        aliases: &["Kimi"],
        base: "https://api.moonshot.cn/v1",
        hosts: &["api.moonshot.cn", "api.moonshot.ai", "api.kimi.com"],
        key_variable: "MOONSHOT_API_KEY",
        model: "kimi-k2.6",
        switch: ThinkingType,
        quirks: &[ReasoningRequired],
        ..GENERIC
    },
    Preset {
        name: "Zhipu",
        aliases: &["GLM", "ZhipuAI", "BigModel"],
        base: "https://open.bigmodel.cn/api/paas/v4",
        hosts: &["open.bigmodel.cn", "api.z.ai"],
        key_variable: "ZHIPU_API_KEY",
        model: "glm-5",
        switch: ThinkingType,
        ..GENERIC
    },
    Preset {
        name: "MiMo",
        base: "https://api.xiaomimimo.com/v1",
        hosts: &["api.xiaomimimo.com"],
        key_variable: "MIMO_API_KEY",
        model: "mimo-v2.5-pro",
        switch: ThinkingType,
        quirks: &[ReasoningRequired],
        ..GENERIC
    },
    Preset {
        name: "MiniMax",
        base: "https://api.minimaxi.com/v1",
        hosts: &["api.minimaxi.com", "api.minimax.io"],
        key_variable: "MINIMAX_API_KEY",
        model: "MiniMax-M2.5",
        quirks: &[NoThinkingSwitch],
        ..GENERIC
    },
    Preset {
        name: "VolcEngine",
        aliases: &["Ark", "Doubao"],
        base: "https://ark.cn-beijing.volces.com/api/v3",
        hosts: &["volces.com"],
        key_variable: "VOLCENGINE_API_KEY",
        model: "doubao-seed-2-1-pro-260915",
        switch: ThinkingType,
        ..GENERIC
    },
    Preset {
        name: "Qianfan",
        aliases: &["Baidu"],
        base: "https://qianfan.baidubce.com/v2",
        hosts: &["qianfan.baidubce.com"],
        key_variable: "QIANFAN_API_KEY",
        model: "deepseek-v4-pro",
        switch: ThinkingType,
        ..GENERIC
    },
    Preset {
        name: "Gemini",
        aliases: &["Google"],
        base: "https://generativelanguage.googleapis.com/v1beta/openai",
        hosts: &["generativelanguage.googleapis.com"],
        key_variable: "GEMINI_API_KEY",
        model: "gemini-flash-latest",
        quirks: &[ThoughtSignatures, QuotaIsThrottle],
        ..GENERIC
    },
    Preset {
        name: "Azure",
        aliases: &["AzureOpenAI"],
        hosts: &["openai.azure.com"],
        key_variable: "AZURE_OPENAI_API_KEY",
        style: Responses,
        quirks: &[MaxCompletionTokens, ApiKeyHeader],
        ..GENERIC
    },
    Preset {
        name: "Anthropic",
        aliases: &["Claude"],
        base: "https://api.anthropic.com/v1",
        hosts: &["api.anthropic.com"],
        key_variable: "ANTHROPIC_API_KEY",
        model: "claude-sonnet-4-6",
        style: Messages,
        ..GENERIC
    },
    Preset {
        name: "Ollama",
        base: "http://localhost:11434/v1",
        key_variable: "OLLAMA_API_KEY",
        model: "qwen3",
        is_local: true,
        ..GENERIC
    },
    Preset {
        name: "llama.cpp",
        base: "http://localhost:8080/v1",
        // The default port of its newest builds.
        hosts: &[":9931/"],
        key_variable: "LLAMA_CPP_API_KEY",
        is_local: true,
        switch: TemplateArgument,
        ..GENERIC
    },
    Preset {
        name: "vLLM",
        base: "http://localhost:8000/v1",
        key_variable: "VLLM_API_KEY",
        is_local: true,
        switch: TemplateArgument,
        ..GENERIC
    },
    Preset {
        name: "LM Studio",
        base: "http://localhost:1234/v1",
        key_variable: "LM_STUDIO_API_KEY",
        is_local: true,
        ..GENERIC
    },
];

impl Preset {
    /// Case, spaces and punctuation do not count.
    pub fn named(name: &str) -> Option<&'static Self> {
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let name = plain(name);
        PRESETS.iter().find(|preset| preset.names().any(|known| plain(known) == name))
    }

    /// A hosted service is known by its domain, a local server by its usual port.
    pub fn serving(base: &Url) -> Option<&'static Self> {
        let host = base.host_str()?;
        let is_within = |domain: &&str| {
            host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        let port = base.port().filter(|_| super::address::is_local(base));
        PRESETS.iter().find(|preset| match port {
            Some(port) => {
                [preset.base].iter().chain(preset.hosts).any(|at| at.contains(&format!(":{port}/")))
            }
            None => preset.hosts.iter().any(is_within),
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }
}
