// SPDX-License-Identifier: GPL-2.0
/* The fixed parts of the HTML pages. They load nothing, and read well without the script. */
#include "format.h"

static ssize_t write_escaped(void *f, const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("&lt;", f);
		else if (text[i] == '>')
			fputs("&gt;", f);
		else if (text[i] == '&')
			fputs("&amp;", f);
		else
			putc(text[i], f);
	}
	return size;
}

FILE *html_text_stream(FILE *f)
{
	FILE *text = fopencookie(f, "w", (cookie_io_functions_t){ .write = write_escaped });

	setbuf(allocated(text), NULL);
	return text;
}

static const char head[] =
"<!DOCTYPE html>\n"
"<html lang='en'><head><meta charset='utf-8'>\n"
"<meta name='viewport' content='width=device-width,initial-scale=1'>\n"
"<meta http-equiv='Content-Security-Policy'\n"
" content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
"<style>\n"
":root { color-scheme: light dark; --page: #f2f4f7; --card: #fff; --ink: #1b2430;\n"
" --soft: #5b6675; --rule: #dde2e9; --line: #1f62d0; --alarm: #c8321f; --running: #1a7f45;\n"
" --runnable: #b26500; --mono: ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace }\n"
"@media (prefers-color-scheme: dark) { :root { --page: #10141a; --card: #1a2029;\n"
" --ink: #e4e9f0; --soft: #9aa6b6; --rule: #303a48; --line: #6ea8ff; --alarm: #ff7d6b;\n"
" --running: #55c787; --runnable: #f0ad4e } }\n"
"* { box-sizing: border-box }\n"
"[hidden] { display: none !important }\n"
"body { margin: 0; background: var(--page); color: var(--ink); overflow-wrap: anywhere;\n"
" font: 14px/1.5 system-ui, 'Segoe UI', Roboto, 'Liberation Sans', sans-serif }\n"
"header { position: sticky; top: 0; z-index: 1; display: flex; flex-wrap: wrap; gap: 12px;\n"
" align-items: center; padding: 10px 24px; background: #1b2430; color: #fff }\n"
"h1 { margin: 0 auto 0 0; font-size: 16px }\n"
"input, select { max-width: 100%; padding: 5px 10px; border: 1px solid #465365;\n"
" border-radius: 6px; background: #283341; color: #fff; font: inherit }\n"
"input { width: 20em } input::placeholder { color: #aab5c4 }\n"
"main { max-width: 1180px; margin: 0 auto; padding: 16px 24px }\n"
"article, section, pre { margin: 0 0 16px; padding: 18px 22px; background: var(--card);\n"
" border: 1px solid var(--rule); border-radius: 10px; scroll-margin-top: 64px }\n"
"pre { padding: 10px 22px; overflow-x: auto; font: 12.5px/1.6 var(--mono) }\n"
"pre:empty { display: none }\n"
"h2 { margin: 0; font-size: 21px; line-height: 1.3 }\n"
"h3 { margin: 16px 0 6px; color: var(--soft); font-size: 12px; letter-spacing: .06em;\n"
" text-transform: uppercase }\n"
"p { margin: 2px 0 8px; color: var(--soft) }\n"
"ul, ol { margin: 0; padding: 0; list-style: none }\n"
".columns { display: grid; gap: 0 28px; grid-template-columns: repeat(auto-fit,\n"
" minmax(min(420px, 100%), 1fr)) }\n"
".facts li { margin-bottom: 6px; padding: 5px 12px; background: var(--page);\n"
" border-left: 3px solid var(--rule); border-radius: 0 6px 6px 0 }\n"
".cause { margin: 10px 0; padding: 10px 14px; background: var(--page); font-size: 15px;\n"
" border-left: 4px solid var(--alarm); border-radius: 0 8px 8px 0; white-space: pre-line }\n"
".cause.none { border-color: var(--soft) }\n"
".chain { display: flex; flex-wrap: wrap; gap: 8px; align-items: center; margin-top: 10px;\n"
" font-size: 13px }\n"
".chain li { padding: 6px 12px; background: var(--card); border: 1px solid var(--soft);\n"
" border-radius: 8px } .chain div { color: var(--soft); font-family: var(--mono) }\n"
".chain .blamed { border: 2px solid var(--alarm) }\n"
".chain .arrow { position: relative; margin-bottom: 22px; padding: 0 14px 2px 8px; border: 0;\n"
" border-bottom: 2px solid var(--soft); border-radius: 0; background: none }\n"
".arrow::after { content: ''; position: absolute; right: -8px; bottom: -7px;\n"
" border: 6px solid transparent; border-left: 10px solid var(--soft) }\n"
".gaps li { color: var(--soft); font-size: 13px } .gaps li::before { content: 'Note: ' }\n"
".lanes { position: relative } .lanes canvas { width: 100%; cursor: grab; touch-action: pan-y }\n"
".lanes output { position: absolute; padding: 3px 8px; background: var(--ink);\n"
" color: var(--card); border-radius: 5px; font-size: 12px; white-space: pre; pointer-events: none }\n"
"figure { margin: 0 0 8px } figcaption { font-family: var(--mono); font-size: 13px }\n"
"svg { width: 100%; font-size: 11px } svg text { fill: var(--soft) }\n"
".grid { stroke: var(--rule) } .area { fill: var(--line); opacity: .1 }\n"
".history { fill: none; stroke: var(--line); stroke-width: 2; stroke-linejoin: round }\n"
".threshold line, .trigger line { stroke: var(--alarm); stroke-dasharray: 5 4 }\n"
".threshold text, .trigger text, .trigger circle { fill: var(--alarm); font-weight: 600 }\n"
".sample { fill: transparent } .sample:hover { fill: var(--line) }\n"
".cpus { display: grid; gap: 10px; grid-template-columns: repeat(auto-fit,\n"
" minmax(min(260px, 100%), 1fr)) }\n"
".cpus > li { padding: 8px 12px; border: 1px solid var(--rule); border-radius: 8px }\n"
".cpus div { color: var(--soft); font-size: 13px }\n"
".cpus .waiting { color: var(--runnable); font-weight: 600 }\n"
"details { border-top: 1px solid var(--rule) }\n"
"summary { padding: 6px 0; cursor: pointer }\n"
".state { display: inline-block; width: 9px; height: 9px; margin-right: 7px;\n"
" border-radius: 50%; background: var(--soft) }\n"
".running { background: var(--running) } .runnable { background: var(--runnable) }\n"
".blocked { background: var(--alarm) }\n"
"details ol { margin: 0 0 8px 18px; font: 12.5px/1.6 var(--mono) }\n"
".kernel { color: var(--soft) } details li { padding-left: 8ch; text-indent: -8ch }\n"
"details li::before { display: inline-block; width: 8ch; text-indent: 0; content: 'user';\n"
" color: var(--soft) } .kernel li::before { content: 'kernel' }\n"
".own { color: var(--line); font-weight: 600 } .match { background: #ffd54a55 }\n"
"table { width: 100%; border-collapse: collapse } th { color: var(--soft); text-align: left }\n"
"td, th { padding: 5px 12px 5px 0; border-top: 1px solid var(--rule) }\n"
"th, td:first-child, td:last-child { white-space: nowrap } a { color: var(--line) }\n"
"code { font: 12.5px/1.6 var(--mono); user-select: all }\n"
"</style>\n";

static const char controls[] =
"<output id='matches'></output>\n"
"<select id='jump' aria-label='Go to record' hidden></select>\n"
"<input id='search' type='search' aria-label='Search stacks'\n"
" placeholder='Search the stacks'></header>\n"
"<main>\n";

void put_page_start(FILE *f, const char *command)
{
	fprintf(f, "%s<title>varwatch %s</title></head><body>\n<header><h1>varwatch %s</h1>%s",
		head, command, command, controls);
}

const char html_page_end[] =
"</main>\n"
"<script>\n"
"const $ = id => document.getElementById(id);\n"
"const stacks = [...document.querySelectorAll('details')];\n"
"const wasOpen = stacks.map(stack => stack.open);\n"
"function search() {\n"
"  const wanted = $('search').value.trim().toLowerCase();\n"
"  const has = node => node.textContent.toLowerCase().includes(wanted);\n"
"  stacks.forEach((stack, i) => {\n"
"    stack.hidden = !has(stack);\n"
"    stack.open = wanted ? !stack.hidden : wasOpen[i];\n"
"    for (const frame of stack.querySelectorAll('li'))\n"
"      frame.classList.toggle('match', wanted !== '' && has(frame));\n"
"  });\n"
"  const shown = stacks.filter(stack => !stack.hidden).length;\n"
"  $('matches').textContent = wanted ? `${shown} of ${stacks.length} stacks` : '';\n"
"}\n"
"$('search').addEventListener('input', search);\n"
"const query = new URLSearchParams(location.hash.slice(1)).get('search');\n"
"if (query) {\n"
"  $('search').value = query;\n"
"  search();\n"
"}\n"
"const records = [...document.querySelectorAll('section')];\n"
"for (const record of records)\n"
"  $('jump').add(new Option(`${record.dataset.number}: ` +\n"
"    record.querySelector('h2').textContent.slice(0, 50)));\n"
"$('jump').hidden = records.length < 2;\n"
"$('jump').addEventListener('change', () => records[$('jump').selectedIndex].scrollIntoView());\n"
"</script></body></html>\n";
