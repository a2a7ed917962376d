// One process, so that all the tests share one browser.

import "./connection.js";
import "./conversations.js";
import "./input.js";
import "./markdown.js";
import "./settings.js";
import "./turns.js";
