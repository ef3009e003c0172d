/* Prints the picture that the example frontend's mandelbrot.kl must draw. */
#include <stdio.h>

enum {
    WIDTH = 384,
    HEIGHT = 288,
    LIMIT = 50,
};

static int shade(float re, float im)
{
    float x = 0;
    float y = 0;
    for (int steps = 0; steps < LIMIT; steps++) {
        if (x * x + y * y > 4)
            return 255 - 5 * steps;
        float next_x = x * x - y * y + re;
        y = 2 * x * y + im;
        x = next_x;
    }
    return 0;
}

int main(void)
{
    const float scale = 3.0F / WIDTH;
    printf("P5\n%d %d\n255\n", WIDTH, HEIGHT);
    for (int row = -HEIGHT / 2; row < HEIGHT / 2; row++) {
        for (int column = 0; column < WIDTH; column++)
            putchar(shade((float)column * scale - 2.25F, (float)row * scale));
    }
    return 0;
}
