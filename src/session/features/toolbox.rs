//! The tools that are loaded on demand: web, code, memory, media and schedules.

use crate::agent::typed;
use crate::session::assemble::Parts;
use crate::session::scheduler::Scheduler;
use crate::tools::service::Service;
use crate::tools::shell::Bash;
use crate::tools::{code, cron, media, memory, web};

pub fn install(parts: &mut Parts) {
    let Parts { config, http, places, shell, jobs, .. } = &*parts;
    let service = |prefix| Service { prefix, config: config.clone(), http: http.clone() };
    let notes = memory::Notes::new(places);
    let tools = [
        typed(web::FetchWebpage::new(http.clone())),
        typed(web::FreeSearch::new(config.clone(), http.clone())),
        typed(code::Code(Bash {
            places: places.clone(),
            shell: shell.clone(),
            jobs: jobs.clone(),
        })),
        typed(memory::MemorySearch::new(notes.clone(), service("EMBEDDING"))),
        typed(memory::MemoryGet(notes.clone())),
        typed(memory::ReadMemory(notes.clone())),
        typed(memory::WriteMemory(notes.clone())),
        typed(memory::EditMemory(notes)),
        typed(media::ImageOcr(service("VISION"))),
        typed(media::VisualQuestion(service("VISION"))),
        typed(media::VideoQuestion(service("VISION"))),
        typed(media::Transcription(service("AUDIO"))),
        typed(media::AudioQuestion(service("AUDIO"))),
        typed(media::AudioMetadata(service("AUDIO"))),
        typed(cron::Cron(config.clone())),
    ];
    parts.tools.on_demand.extend(tools);
    if parts.options.fires_jobs {
        parts.add_rail(Scheduler::new(parts.config.clone()));
    }
}
