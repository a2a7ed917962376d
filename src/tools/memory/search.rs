//! `memory_search`: by meaning and by words together, or by words alone without embeddings.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Notes;
use super::index::{Index, Vector};
use crate::agent::{Call, Effect, Output, TypedTool};
use crate::config::Endpoint;
use crate::tools::off_thread;
use crate::tools::service::Service;

const MEANING_WEIGHT: f32 = 0.7;
/// DashScope takes no more in one request.
const BATCH: usize = 10;

pub struct MemorySearch {
    notes: Notes,
    embeddings: Service,
    /// The main endpoint, which stands in when none is set, turned out to have no embeddings.
    has_none: AtomicBool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Args {
    query: String,
    /// Default 10
    max_results: Option<usize>,
    #[schemars(extend("unlisted" = true))]
    min_score: Option<f32>,
    /// Has no effect: all conversations share one memory.
    #[serde(rename = "session_key")]
    #[schemars(extend("unlisted" = true))]
    _session_key: Option<String>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Index>>);

impl Shared {
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Index) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let index = self.0.clone();
        off_thread(move || work(&mut index.lock())).await
    }
}

#[async_trait]
impl TypedTool for MemorySearch {
    type Args = Args;
    const NAME: &str = "memory_search";

    fn description(&self) -> String {
        "Recall notes from your long-term memory of earlier conversations.".into()
    }

    fn subject(&self, args: Args) -> String {
        args.query
    }

    fn effects(&self, _: Args) -> Vec<Effect> {
        Vec::new()
    }

    async fn run(&self, args: Args, call: &Call<'_>) -> Result<Output> {
        ensure!(!args.query.trim().is_empty(), "the query is empty.");
        let notes = self.notes.clone();
        let open = move || Ok((Index::open(&notes)?, notes.unsearched().unwrap_or_default()));
        let (index, unsearched) = off_thread(open).await?;
        let index = Shared(Arc::new(Mutex::new(index)));
        if index.with(|index| index.is_empty()).await? {
            return Ok(Output::text(unsearched + "The memory is empty."));
        }
        let (notes, query) = (self.notes.clone(), args.query.clone());
        let by_words = off_thread(move || Index::open_again(&notes)?.text_matches(&query));
        let by_meaning = call.turn.unless_cancelled(self.by_meaning(&index, &args.query, call));
        let (by_words, by_meaning) = tokio::join!(by_words, by_meaning);
        let hits = blend(by_words?, by_meaning?, &args);
        Ok(Output::text(unsearched + &index.with(move |index| list(index, &hits)).await?))
    }
}

impl MemorySearch {
    pub fn new(notes: Notes, embeddings: Service) -> Self {
        Self { notes, embeddings, has_none: AtomicBool::default() }
    }

    /// Empty when there are no embeddings to be had.
    async fn by_meaning(&self, index: &Shared, query: &str, call: &Call<'_>) -> Vec<(i64, f32)> {
        if self.has_none.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let agent = &call.turn.agent;
        self.similarities(index, query, agent.model().endpoint()).await.unwrap_or_else(|error| {
            match self.embeddings.variable(&["BASE_URL", "API_KEY", "MODEL_NAME"]) {
                Some(_) => agent.warn(format!("memory was searched by words alone: {error:#}")),
                None => self.has_none.store(true, Ordering::Relaxed),
            }
            Vec::new()
        })
    }

    async fn similarities(
        &self,
        index: &Shared,
        query: &str,
        main: &Endpoint,
    ) -> Result<Vec<(i64, f32)>> {
        let model = self.embeddings.variable(&["MODEL_NAME"]).unwrap_or("text-embedding-3-small");
        let query = self.embed(main, model, &[query]).await?.remove(0);
        // A local server answers to any name with whatever model it has loaded.
        let address = self.embeddings.endpoint(main)?.address();
        let embedder = format!("{address} {model} {}", query.dimensions());
        let name = embedder.clone();
        for batch in index.with(move |index| index.unembedded(&name)).await?.chunks(BATCH) {
            let (ids, texts): (Vec<_>, Vec<_>) =
                batch.iter().map(|(id, text)| (*id, &**text)).unzip();
            let vectors = ids.into_iter().zip(self.embed(main, model, &texts).await?).collect();
            let name = embedder.clone();
            index.with(move |index| index.add_vectors(&name, vectors)).await?;
        }
        index.with(move |index| index.similarities(&query)).await
    }

    async fn embed(&self, main: &Endpoint, model: &str, texts: &[&str]) -> Result<Vec<Vector>> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Embedding>,
        }
        #[derive(Deserialize)]
        struct Embedding {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }
        let body = json!({"model": model, "input": texts, "encoding_format": "float"});
        let Reply { mut data } =
            self.embeddings.post(main, "embeddings", |post| post.json(&body)).await?;
        ensure!(
            data.len() == texts.len(),
            "{} embeddings came for {} texts",
            data.len(),
            texts.len()
        );
        data.sort_by_key(|item| item.index);
        Ok(data.iter().map(|item| Vector::new(&item.embedding)).collect())
    }
}

fn blend(by_words: HashMap<i64, f32>, by_meaning: Vec<(i64, f32)>, args: &Args) -> Vec<(i64, f32)> {
    let least = args.min_score.unwrap_or(0.3);
    let mut hits: Vec<_> = if by_meaning.is_empty() {
        by_words.into_iter().filter(|(_, score)| *score >= least).collect()
    } else {
        let scored = by_meaning.into_iter().filter_map(|(id, meaning)| {
            let words = by_words.get(&id).copied().unwrap_or(0.0);
            let score = MEANING_WEIGHT * meaning.max(0.0) + (1.0 - MEANING_WEIGHT) * words;
            // A paraphrase has no words to add, and must not fall short for that alone.
            (score.max(meaning) >= least).then_some((id, score))
        });
        scored.collect()
    };
    hits.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
    hits.truncate(args.max_results.unwrap_or(10).clamp(1, 50));
    hits
}

fn list(index: &Index, hits: &[(i64, f32)]) -> Result<String> {
    let mut listing = String::new();
    for (id, score) in hits {
        let (note, chunk) = index.chunk(*id)?;
        writeln!(
            listing,
            "[{note}:{}-{} score {score:.2}]\n{}",
            chunk.first_line, chunk.last_line, chunk.text
        )?;
    }
    Ok(if hits.is_empty() { "Nothing in the memory matches.".into() } else { listing })
}
