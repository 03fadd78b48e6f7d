# SPDX-License-Identifier: GPL-2.0
#
# The sampling figures of results.json as an SVG plot, with logarithmic axes.

include "tables";

def colours: ["#d55e00", "#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#666666"];

def x: 80 + log10 / (40960 | log10) * 450 | round;
def y: 370 - (log10 - 2.5) / 4.5 * 330 | round;

def text($x; $y; $anchor): "<text x='\($x)' y='\($y)' text-anchor='\($anchor)'>\(@html)</text>";
def line($x1; $y1; $x2; $y2; $style): "<path d='M\($x1) \($y1)L\($x2) \($y2)' \($style)/>";

def axes:
	((1, 32, 4096, 40960) | x as $x |
		line($x; 40; $x; 370; "stroke='#ddd'"), (fixed(0) | text($x; 388; "middle"))),
	(pow(10; range(3; 8)) | y as $y |
		line(80; $y; 530; $y; "stroke='#ddd'"), (fixed(0) | text(74; $y + 4; "end"))),
	("Variables" | text(305; 408; "middle")),
	("Instructions for each sweep (lower is better)" | text(305; 24; "middle"));

def legend($row; $style):
	(56 + 24 * $row) as $y | line(548; $y; 572; $y; $style), text(578; $y + 4; "start");

def curves:
	. as $all | samplers | to_entries[] | .key as $row | .value as [$name, $what] |
	"stroke='\(colours[$row])' stroke-width='2'" as $style |
	[$all.sampling[$name].plain // {} | to_entries[] | [(.key | tonumber | x), (.value.cost | y)]] | sort |
	"<polyline points='\(map("\(.[0]),\(.[1])") | join(" "))' fill='none' \($style)/>",
	(.[] | "<circle cx='\(.[0])' cy='\(.[1])' r='3' fill='\(colours[$row])'/>"),
	($what | legend($row; $style));

def floor_line:
	"stroke='black' stroke-dasharray='4 3'" as $style | (try (empty_timer | y)) as $y |
	line(80; $y; 530; $y; $style), ("Empty hrtimer" | legend(samplers | length; $style));

def svg:
	"<svg xmlns='http://www.w3.org/2000/svg' width='800' height='420' viewBox='0 0 800 420'",
	"     font-family='sans-serif' font-size='12'>",
	"<rect width='800' height='420' fill='white'/>",
	axes, floor_line, curves,
	"</svg>";
