{% set body = profile.body %}
// The robot's size and sensors, from its profile.
#pragma once

#include <Arduino.h>

// Metres and seconds.
const float RADIUS = {{ literal(body.radius) }}, WHEEL_BASE = {{ literal(body.wheel_base) }}, MAX_SPEED = {{ literal(body.max_speed) }};
const float REACH = {{ literal(body.reach) }};  // from the rim; a proximity is 1 - range / REACH
const float STEP = {{ "%.6g" % profile.step }}, PERIOD = {{ "%.6g" % profile.period() }};  // an ordinary step's length and time
const float BRAKING = {{ literal(profile.braking) }};  // m/s^2
// The gaps that are kept: at a step's end, besides that ahead, and after braking.
const float MARGIN = {{ "%.6g" % (safety.margin * body.reach) }}, NOSE = {{ "%.6g" % (body.nose * body.reach) }}, BRAKING_MARGIN = {{ "%.6g" % (safety.braking_margin * body.reach) }};

struct Sensor {
    uint16_t first, last;  // its rows of CURVE
    float offset;          // taken off its distance, to give the range from the rim
    float x, y;            // where its most forward ray meets the rim; x is forward and y is left
    float cosine, sine;    // of that ray's heading
    float side;            // 1 if it looks to the left, and -1 if to the right
};

{% if points | length %}
// read_sensors gives raw counts, in this order.
{% else %}
// read_sensors gives metres from each sensor, or INFINITY if it sees nothing, in this order.
{% endif %}
const int SENSORS = {{ sensors | length }};
const Sensor SENSOR[SENSORS] PROGMEM = {
{% for sensor in sensors %}
    {{ literal((sensor.first, sensor.last, sensor.offset) + sensor.ray + (sensor.side,)) }},  // {{ loop.index0 }} looks {{ "%d deg to the %s" % (sensor.heading | abs, "left" if sensor.heading > 0 else "right") if sensor.heading % 180 else "back" if sensor.heading % 360 else "ahead" }}
{% endfor %}
};

{% if points | length %}
struct Point {
    float distance, counts;
    float slope;  // the metres that each count less adds, up to the next point
};

const Point CURVE[] PROGMEM = {
{% for row in points.tolist() | batch(3) %}
    {{ literal(row)[1:-1] }},
{% endfor %}
};

{% endif %}
inline float stored(const float &in_flash)
{
    return pgm_read_float(&in_flash);
}

// The distance from a sensor at which it gives a reading.
{% if points | length %}
inline float distance_of(const Sensor &sensor, float counts)
{
    unsigned near = pgm_read_word(&sensor.first), far = pgm_read_word(&sensor.last);
    if (counts < stored(CURVE[far].counts))
        return INFINITY;
    if (counts > stored(CURVE[near].counts))
        return {{ "0" if profile.calibration else "stored(CURVE[near].distance)" }};
    while (far - near > 1) {
        const unsigned middle = (near + far) / 2;
        (counts < stored(CURVE[middle].counts) ? near : far) = middle;
    }
    const Point &point = CURVE[near];
    return stored(point.distance) + (stored(point.counts) - counts) * stored(point.slope);
}
{% else %}
inline float distance_of(const Sensor &, float metres)
{
    return metres;
}
{% endif %}

// One step: its length, in ordinary steps, and its turn to the right, in degrees.
struct Move {
    float length, turn;
};
