// The page's own words, in the browser's language. English is the key, so the type check finds a
// label that has no translation.

import { CHINESE } from "./chinese.js";

/** @typedef {keyof typeof CHINESE} Label */

const isChinese = navigator.languages.find((tag) => /^(en|zh)\b/.test(tag))?.startsWith("zh");
document.documentElement.lang = isChinese ? "zh-Hans" : "en";

/** @param {Label} label @param {(string | number)[]} values one for each `{}` */
export function t(label, ...values) {
	return (isChinese ? CHINESE[label] : label).replaceAll("{}", () => String(values.shift()));
}
