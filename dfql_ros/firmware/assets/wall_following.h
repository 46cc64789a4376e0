// Wall following: its inputs, its action and its reflex.
#pragma once

#include "robot.h"

// The sensors that are left, front_left, ahead_left and ahead_right.
const unsigned char INPUT_SENSOR[] PROGMEM = {{ literal(behaviour.sensors) }};

inline Move move_of(const double action[])
{
    return {1, float(action[0])};
}

// At the start, and after leaving the lane or being blocked, drive to the lane's middle.
// Return false if the rules are to drive.
inline bool reflex(const double inputs[], const float[], bool blocked, Move &move)
{
    const float LANE[] = {{ literal(constants.LANE) }}, MIDDLE_OF_LANE[] = {{ literal(constants.MIDDLE_OF_LANE) }}, TOUCHING = {{ constants.TOUCHING }};
    const int CIRCLING_STEPS = {{ constants.CIRCLING_STEPS }};  // a full circle, after which a lost wall is searched for
    static bool recovering = true;
    static int unseen_for = CIRCLING_STEPS;

    const float left = inputs[0], front_left = inputs[1], ahead = fmax(inputs[2], inputs[3]);
    recovering |= blocked || left <= LANE[0] || left >= LANE[1];
    unseen_for = left > LANE[0] ? 0 : min(unseen_for, CIRCLING_STEPS) + 1;
    if (!recovering)
        return false;
    if (blocked || ahead > 0.5 || front_left > 0.65 || left > TOUCHING) {
        unseen_for = 0;
        move = {0, 20};
    } else if (left > MIDDLE_OF_LANE[1]) {
        move = {0.5, front_left > 0.45 ? 10.0f : 0.0f};
    } else if (left >= MIDDLE_OF_LANE[0]) {
        recovering = false;
    } else if (unseen_for > CIRCLING_STEPS || front_left > 0.2) {
        move = {1, 0};
    } else {
        move = {0.75, -12};
    }
    return recovering;
}
