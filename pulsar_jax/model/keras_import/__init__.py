"""Published Keras models to model directories, with h5py and no TensorFlow."""
