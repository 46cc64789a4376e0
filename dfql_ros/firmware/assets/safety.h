// The check on every move, and the memory that it needs.
#pragma once

#include "robot.h"

// A place in whole UNITs from the axle's middle, which is quick. x is forward and y is left.
struct Place {
    int x, y;
};

const float UNIT = (RADIUS + REACH) / 4096;
// Far things are placed too roughly to keep, and a hand that was near may have gone.
const float NEAR = 0.6;
const byte REMEMBERED_STEPS = 20;

// A corner's tip can slip between two sensors, so each remembers the nearest thing that it saw.
static Place remembered[SENSORS];
static byte steps_left[SENSORS];

inline long squared(int x, int y)
{
    return long(x) * x + long(y) * y;
}

// A turn of the robot by a small angle to the left.
class Turn {
  public:
    explicit Turn(float angle)
        : cosine((1 - angle * angle / 2) * 16384), sine(angle * (1 - angle * angle / 6) * 16384) {}

    // Where a place is after it.
    Place operator()(Place at) const
    {
        return {rounded(long(cosine) * at.x + long(sine) * at.y),
                rounded(long(cosine) * at.y - long(sine) * at.x)};
    }

  private:
    static int rounded(long product) { return (product * 4 + 32768) >> 16; }
    const int cosine, sine;
};

// Whether a place would be too near at a step's end, or on the way to a halt; both lie straight on.
inline bool in_the_way(Place at, int end, int halt)
{
    const int room = (RADIUS + MARGIN) / UNIT, least = (RADIUS + BRAKING_MARGIN) / UNIT;
    return (at.x > end / 2 && squared(at.x - end, at.y) < squared(room, 0))
        || (at.x > 0 && squared(max(at.x - halt, 0), at.y) < squared(least, 0));
}

// Note what is seen. Then, if a step of that length, m, and angle to the left, rad, leaves room to
// stop after it, take it as made and return true.
inline bool allow(const float proximity[SENSORS], float length, float angle)
{
    const float overrun = length * fmax(1, length * (0.5 / BRAKING / PERIOD / PERIOD));
    const int chord = length * (1 / UNIT), end = chord + int(NOSE / UNIT);
    const int halt = fmin(length + overrun, 2 * REACH) * (1 / UNIT);
    const Turn half(angle / 2);  // an arc is half its turn, its chord, and the other half
    bool clear = true;
    for (int i = 0; i < SENSORS; i++) {
        if (steps_left[i] && --steps_left[i])
            clear &= !in_the_way(half(remembered[i]), end, halt);
        if (proximity[i] == 0)
            continue;
        const Sensor &sensor = SENSOR[i];
        const float range = (1 - proximity[i]) * (REACH / UNIT);
        const Place seen = {int(stored(sensor.x) * (1 / UNIT) + range * stored(sensor.cosine)),
                            int(stored(sensor.y) * (1 / UNIT) + range * stored(sensor.sine))};
        clear &= !in_the_way(half(seen), end, halt);
        const Place old = remembered[i];
        if (proximity[i] > NEAR && (!steps_left[i] || squared(seen.x, seen.y) < squared(old.x, old.y))) {
            remembered[i] = seen;
            steps_left[i] = REMEMBERED_STEPS;
        }
    }
    if (length > 0 && !clear)
        return false;
    for (int i = 0; i < SENSORS; i++) {
        if (steps_left[i]) {
            const Place at = half(remembered[i]);
            remembered[i] = half({at.x - chord, at.y});
        }
    }
    return true;
}
