shader_type spatial;

varying vec3 place;

void vertex() {
	place = VERTEX;
}

float line(float distance_to_it, float width) {
	return 1.0 - smoothstep(width, width + 1.5 * fwidth(distance_to_it), abs(distance_to_it));
}

void fragment() {
	vec2 cell = abs(fract(place.xz / 2.0) - 0.5) * 2.0;
	float grid = max(line(cell.x, 0.015), line(cell.y, 0.015));
	float from_centre = length(place.xz);
	float rings = line(from_centre - 4.0, 0.04) + line(from_centre - 17.5, 0.1);
	ALBEDO = mix(vec3(0.2, 0.24, 0.4), vec3(0.11, 0.12, 0.25), from_centre / 18.0);
	ROUGHNESS = 0.8;
	EMISSION = vec3(0.2, 0.75, 0.85) * (0.25 * grid + rings);
}
