//! Vectors that cluster as those of a sentence model do: fields, topics within them, and within a topic a
//! few directions along which its messages differ. Topics draw on one pool of directions, so they overlap.
//!
//! Only addition, multiplication, division and the square root are used, in a fixed order. IEEE 754 gives
//! those the same bits on every machine.

use rand::{Rng, RngExt};
use searchbench_shared::scenario::Embeddings;

use crate::random::{Stream, Weighted, weighted, zipf};

const DIRECTIONS: usize = 256;
const FIELDS: usize = 16;
/// The directions that make up a field, or what sets a topic apart in its field.
const BLENDED: usize = 8;
/// Those along which the messages of a topic differ.
const AXES: usize = 20;

// The lengths of a vector's parts, before the whole is scaled to 1.
const COMMON: f32 = 0.28;
const FIELD: f32 = 0.25;
const TOPIC: f32 = 0.45;
const SPREAD: f32 = 0.75;
const NOISE: f32 = 0.3;

// How fast each falls with its rank.
const DIRECTION_USE: f64 = 0.7;
const TOPIC_SIZE: f64 = 0.5;
const AXIS_VARIANCE: f64 = 0.7;

#[derive(Debug)]
pub(super) struct Topics {
    directions: Vec<Vec<f32>>,
    topics: Vec<Topic>,
    any_topic: Weighted,
    /// How far a message may lie along each axis.
    reaches: Vec<f32>,
}

#[derive(Debug)]
struct Topic {
    centre: Vec<f32>,
    axes: [usize; AXES],
}

impl Topics {
    pub(super) fn new(stream: Stream, shape: Embeddings) -> Self {
        let (rng, dimensions) = (&mut stream.at(0), shape.dimensions as usize);
        let mut any_unit = |_| unit(Vec::from_iter((0..dimensions).map(|_| signed(rng))));
        let (common, directions) = (any_unit(0), Vec::from_iter((0..DIRECTIONS).map(any_unit)));
        let any_direction = weighted(zipf(DIRECTIONS, DIRECTION_USE));
        let blend = |rng: &mut _| {
            let mut sum = vec![0.0; dimensions];
            for _ in 0..BLENDED {
                add(&mut sum, signed(rng), &directions[RngExt::sample(rng, &any_direction)]);
            }
            unit(sum)
        };
        let fields = Vec::from_iter((0..FIELDS).map(|_| blend(rng)));
        let topic = |field: &Vec<f32>| {
            let mut centre = vec![0.0; dimensions];
            for (length, part) in [(COMMON, &common), (FIELD, field), (TOPIC, &blend(rng))] {
                add(&mut centre, length, part);
            }
            Topic { centre, axes: std::array::from_fn(|_| rng.sample(&any_direction)) }
        };
        let topics = fields.iter().cycle().take(shape.topics as usize).map(topic).collect();
        // A uniform number from -1 to 1 has a variance of a third.
        let reaches = zipf(AXES, AXIS_VARIANCE).into_iter().map(|share| SPREAD * (3.0 * share).sqrt() as f32).collect();
        Self { directions, topics, any_topic: weighted(zipf(shape.topics as usize, TOPIC_SIZE)), reaches }
    }

    /// Replaces `vector` with one of length 1.
    pub(super) fn draw(&self, rng: &mut impl Rng, vector: &mut [f32]) {
        let Topic { centre, axes } = &self.topics[rng.sample(&self.any_topic)];
        let step = NOISE * (3.0 / vector.len() as f32).sqrt() / 128.0;
        for (numbers, centre) in vector.chunks_mut(8).zip(centre.chunks(8)) {
            for ((number, centre), noise) in numbers.iter_mut().zip(centre).zip(rng.next_u64().to_le_bytes()) {
                *number = centre + (f32::from(noise) - 127.5) * step;
            }
        }
        for (axis, reach) in axes.iter().zip(&self.reaches) {
            add(vector, reach * signed(rng), &self.directions[*axis]);
        }
        scale_to_one(vector);
    }
}

/// A uniform number from -1 to 1.
fn signed(rng: &mut impl Rng) -> f32 {
    2.0 * rng.random::<f32>() - 1.0
}

fn add(sum: &mut [f32], times: f32, vector: &[f32]) {
    sum.iter_mut().zip(vector).for_each(|(sum, number)| *sum += times * number);
}

fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    scale_to_one(&mut vector);
    vector
}

fn scale_to_one(vector: &mut [f32]) {
    // Eight sums side by side can be vectorized, and keep their order all the same.
    let mut sums = [0.0; 8];
    for numbers in vector.chunks(8) {
        sums.iter_mut().zip(numbers).for_each(|(sum, number)| *sum += number * number);
    }
    let scale = sums.iter().sum::<f32>().sqrt().recip();
    vector.iter_mut().for_each(|number| *number *= scale);
}
