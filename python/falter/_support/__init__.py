"""Small tools that every other layer uses. They import nothing of falter's but its errors."""
