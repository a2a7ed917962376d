use std::sync::Arc;

use anyhow::Result;

use crate::mcp::Servers;
use crate::rails::mcp::Mcp;
use crate::session::assemble::Parts;
use crate::text;
use crate::tools::mcp::McpTools;
use crate::tools::shell::Capture;

pub fn install(parts: &mut Parts) -> Result<()> {
    if !parts.options.offers_mcp {
        return Ok(());
    }
    let servers = Servers::configured(&parts.config, &parts.means(), &mut parts.warnings);
    let names: Vec<_> =
        servers.all().iter().map(|server| text::one_line(&server.name, 64)).collect();
    if !names.is_empty() {
        let names = names.join(", ");
        parts.prompt.push(format!(
            "MCP servers: {names}. Find their tools with search_tools: give the server's name \
             and English keywords."
        ));
        let output_folder = Capture::folder(&parts.places);
        parts.tools.sources.push(Arc::new(McpTools { servers: servers.clone(), output_folder }));
    }
    parts.add_rail(Mcp { servers, config: parts.config.clone() });
    Ok(())
}
